// Runs the code generated from data/ops.yaml, and checks which kernel each call reaches.
#include <functional>
#include <iostream>

#include "op_plugin/AclOpsInterface.h"
#include "op_plugin/DvmOpsInterface.h"
#include "op_plugin/OpApiInterface.h"
#include "op_plugin/OpInterface.h"
#include "op_plugin/SparseOpsInterface.h"
#include "test_runtime.h"

using at::Tensor;
using test_runtime::state;
using OptionalTensor = const std::optional<Tensor>&;
using Indices = c10::List<std::optional<Tensor>>;

// The kernels that are not generated. Each records its name.
#define KERNEL(type, name, parameters, result) \
  type name parameters {                       \
    state.calls.push_back(#name);              \
    return result;                             \
  }
#define UNARY(name) KERNEL(Tensor, name, (const Tensor& self), self)
#define BLEND(name)                                                                             \
  KERNEL(Tensor, name, (const Tensor& self, OptionalTensor, at::TensorList, const at::Scalar&), \
         self)
#define BLEND_OUT(name) KERNEL(Tensor&, name, (const Tensor&, int64_t, Tensor& out), out)

namespace op_api {
Tensor renamed_kernel(const Tensor& self);
}
// clang-format off
BLEND(op_api::blend)
BLEND(acl_op::blend)
BLEND_OUT(op_api::blend_out)
BLEND_OUT(acl_op::blend_out)
BLEND_OUT(sparse::blend_out_sparse)
UNARY(op_api::relayout)
UNARY(acl_op::relayout)
UNARY(lazy_fusion::relayout)
UNARY(sparse::compact_sparse)
UNARY(op_api::anywhere)
UNARY(acl_op::compiled)
UNARY(op_api::renamed_kernel)
UNARY(acl_op::whole)
KERNEL(Tensor, op_api::pick, (const Tensor& self, const Indices&), self)
KERNEL(Tensor, lazy_fusion::pick, (const Tensor& self, const Indices&), self)
KERNEL(Tensor, op_api::stretch_symint, (const Tensor&, c10::SymIntArrayRef n), at::empty_symint(n))
KERNEL(Tensor&, acl_op::whole_out, (const Tensor&, Tensor& out), out)
KERNEL(Tensor, acl_op::mix, (const Tensor& self, const Tensor&, const Tensor&), self)
KERNEL(int64_t, op_api::device_count, (), 8)
KERNEL(void, op_api::reset, (int64_t), )
KERNEL(void, acl_op::reset, (int64_t), )
KERNEL(double, acl_op::scale_of, (const Tensor&), 0.5)
// clang-format on

namespace {

int checks = 0;
int failures = 0;

void Expect(const std::string& what, const std::string& actual, const std::string& expected) {
  ++checks;
  if (actual == expected) return;
  ++failures;
  std::cerr << what << "\n  expected: " << expected << "\n  actual:   " << actual << "\n";
}

#define EXPECT_TRUE(...) Expect(#__VA_ARGS__, (__VA_ARGS__) ? "true" : "false", "true")
#define EXPECT_CALLS(call, expected) Expect(#call, Trace([&] { call; }), expected)

// What `call` ran, or the message of its failure.
std::string Trace(const std::function<void()>& call) {
  state.calls.clear();
  state.log.clear();
  try {
    call();
  } catch (const c10::Error& error) {
    state.calls.push_back(error.msg());
  }
  return c10::Join("; ", state.calls);
}

Tensor Floats(at::IntArrayRef size) { return at::zeros(size); }

Tensor MakePrivate(Tensor tensor) {
  state.private_layouts.insert(tensor.unsafeGetTensorImpl());
  return tensor;
}

// One letter for each of jit x private layout x aclnn-only, the last changing fastest:
// A for op_api, C for acl_op, S for sparse, L for lazy fusion, and - for a refusal.
void ExpectRoutes(const std::string& name, const std::string& expected,
                  const std::function<void(Tensor&)>& call, bool lazy_fusion = false) {
  std::string routes;
  for (int bits = 0; bits < 8; ++bits) {
    state = {};
    state.jit = bits & 4;
    state.aclnn_only = bits & 1;
    state.lazy_fusion = lazy_fusion;
    Tensor tensor = bits & 2 ? MakePrivate(Floats({2})) : Floats({2});
    const std::string trace = Trace([&] { call(tensor); });
    const bool refused = trace.starts_with(name) && trace.ends_with("[ErrCode::NOT_SUPPORT]");
    routes += state.calls.size() != 1            ? '?'
              : trace.starts_with("op_api::")    ? 'A'
              : trace.starts_with("acl_op::")    ? 'C'
              : trace.starts_with("sparse::")    ? 'S'
              : trace.starts_with("lazy_fusion") ? 'L'
              : refused                          ? '-'
                                                 : '?';
  }
  state = {};
  Expect("routes of " + name, routes, expected);
}

struct Warnings : c10::WarningHandler {
  void process(const c10::Warning& warning) override { messages.push_back(warning.msg()); }
  std::vector<std::string> messages;
};

void TestRoutes() {
  using namespace op_plugin;
  Tensor base = Floats({2});
  ExpectRoutes("blend", "AAC-C-C-", [&](Tensor& t) { blend(t); });
  ExpectRoutes("blend", "AAC-C-C-", [&](Tensor& t) { blend(base, t); });
  ExpectRoutes("blend", "AAC-C-C-", [&](Tensor& t) { blend(base, {}, {base, t}); }, true);
  ExpectRoutes("blend.out", "AAC-C-C-", [&](Tensor& t) { blend_out(base, 1, t); });
  ExpectRoutes("blend.out", "SSSSSSSS", [&](Tensor& t) { blend_out_sparse(t, 1, t); });
  ExpectRoutes("relayout", "AAAACCCC", [&](Tensor& t) { relayout(t); });
  ExpectRoutes("relayout", "LLLLCCCC", [&](Tensor& t) { relayout(t); }, true);
  ExpectRoutes("pick", "AA--AA--", [&](Tensor& t) { pick(base, Indices({{}, t})); });
  ExpectRoutes("pick", "LL--LL--", [&](Tensor& t) { pick(t, Indices()); }, true);
  ExpectRoutes("stretch", "AA--AA--", [&](Tensor& t) { stretch_symint(t); });
  ExpectRoutes("anywhere", "AAAAAAAA", [&](Tensor& t) { anywhere(t); });
  ExpectRoutes("compiled", "C-C-C-C-", [&](Tensor& t) { compiled(t); });
  ExpectRoutes("scale_of", "C-C-C-C-", [&](Tensor& t) { scale_of(t); });
  ExpectRoutes("compact", "SSSSSSSS", [&](Tensor& t) { compact_sparse(t); });
  ExpectRoutes("device_count", "AAAAAAAA", [&](Tensor&) { op_plugin::device_count(); });
  ExpectRoutes("reset", "AAAAC-C-", [&](Tensor&) { reset(0); });

  EXPECT_CALLS(renamed(base), "op_api::renamed_kernel");
  EXPECT_TRUE(&blend_out(Floats({1}), 1, base) == &base);
  EXPECT_TRUE(op_plugin::device_count() == 8);
  EXPECT_TRUE(stretch_symint(base).sizes().equals({3}));
  EXPECT_TRUE(stretch_symint(base, {4, 5}).sizes().equals({4, 5}));

  Trace([&] { blend(base, MakePrivate(Floats({1}))); });
  Expect("log", c10::Join("; ", state.log),
         "blend exec aten 4; blend: JIT on: 0, self has a private layout: 0, "
         "mask has a private layout: 1, extra has a private layout: 0");
  state = {};
}

void TestResults() {
  using namespace op_plugin;
  Tensor x = Floats({2, 3}), out = Floats({0}), right = Floats({5});
  Tensor longs = at::zeros({4}, at::kLong);
  EXPECT_CALLS(whole(x),
               "allocate on cpu(); aclnnWhole(Float[2, 3], Float[2, 3]); "
               "names(Float[2, 3], Float[2, 3])");
  EXPECT_CALLS(EXPECT_TRUE(&whole_out(x, out) == &out),
               "check(1, Float[0]); aclnnWhole(Float[2, 3], Float[2, 3]); "
               "names(Float[2, 3], Float[2, 3])");
  EXPECT_CALLS(whole_out(x, longs), "the out argument has the wrong dtype");
  EXPECT_CALLS(EXPECT_TRUE(&whole_(right) == &right),
               "check(1, Float[5]); aclnnWhole(Float[5], Float[5]); names(Float[5], Float[5])");
  EXPECT_CALLS(soften_out(x, right), "aclnnSoften(Float[2, 3], Float[5])");

  EXPECT_CALLS(
      EXPECT_TRUE(std::get<1>(extremes({x, right}, Indices(), "high")).dtype() == at::kLong),
      "allocate on cpu(); allocate on cpu(); "
      "aclnnExtremes(2 tensors, 1, extremes, Float[2, 3], Long[2, 3]); "
      "merged names(Float[2, 3], 2); merged names(Long[2, 3], 2)");
  EXPECT_TRUE(state.size_evaluations == 1);
  EXPECT_CALLS(EXPECT_TRUE(&std::get<1>(swap_out(x, out, right)) == &right),
               "check(1, Float[2, 3]); check(1, Float[5]); "
               "aclnnSwap(Float[2, 3], Float[5, 2], Float[5])");
  EXPECT_CALLS(ramp(7), "allocate on privateuseone(); aclnnRamp(7, _, Float[7])");
  EXPECT_CALLS(ramp(1, at::kMeta), "allocate on meta(); aclnnRamp(1, _, Float[1])");
  EXPECT_CALLS(tally(x, longs), "allocate on cpu(); aclnnTally(Float[2, 3], Long[4], Long[2, 3])");
  EXPECT_CALLS(record(x, longs), "aclnnRecord(Float[2, 3], Long[4])");
}

void TestShortcuts() {
  using namespace op_plugin;
  Tensor x = Floats({2}), three = at::full({}, 3.0), longs = at::zeros({2}, at::kLong);
  EXPECT_CALLS(whole(longs), "acl_op::whole");
  EXPECT_CALLS(whole_out(longs, longs), "acl_op::whole_out");
  EXPECT_CALLS(whole(at::zeros({1}, at::kBool)),
               "allocate on cpu(); aclnnWhole(Bool[1], Bool[1]); names(Bool[1], Bool[1])");
  EXPECT_CALLS(mix(longs, x, x),
               "allocate on cpu(); aclnnMix(Long[2], Float[2], Float[2], Float[2]); "
               "merged names(Float[2], 2)");
  // The result's size comes from the copy, which has a dimension.
  EXPECT_CALLS(mix(three, three, x),
               "copy to cpu(scalar 3); allocate on cpu(); "
               "aclnnMix(Float[], Float[1], Float[2], Float[1]); merged names(Float[1], 2)");
  EXPECT_CALLS(mix(x, x, three),
               "allocate on cpu(); aclnnMixScalar(Float[2], Float[2], scalar 3, Float[2])");
  for (const char* function : {"aclnnMix", "aclnnMixScalar"}) {
    state.missing_aclnn = {function};
    EXPECT_CALLS(mix(x, x, x), "acl_op::mix");
  }
}

}  // namespace

int main() {
  Warnings warnings;
  c10::WarningUtils::WarningHandlerGuard guard(&warnings);
  TestRoutes();
  TestResults();
  TestShortcuts();

  // Each deprecated function was called eight times or more. The sparse one warns for itself.
  const std::string blend = "torch_npu.blend is deprecated, and a later release will drop it.";
  Expect("warnings", c10::Join("\n", warnings.messages),
         blend + "\n" + blend +
             "\ntorch_npu.compiled is deprecated, and a later release will drop it. "
             "Use torch.fast(\"100%\", sep='\\')?\?! \u2013 soon instead.");
  std::cout << checks << " checks, " << failures << " failed\n";
  return failures != 0;
}
