#include "kernels/ops/linear/problem.h"
#include "kernels/tests/suite.h"

namespace kw::test {
namespace {

using bench::LinearCase;
using bench::LinearProblem;

LinearCase Draw(Random& random, kw_dtype dtype, int64_t m, int64_t n, int64_t k) {
  const auto often = [&] { return random.Below(2) == 0; };
  const auto rarely = [&] { return random.Below(4) == 0; };
  LinearCase c = {m,
                  n,
                  k,
                  dtype,
                  kw_dtype(random.Below(3)),
                  often(),
                  often() ? KW_IDENTITY : kw_activation(random.Below(5)),
                  often(),
                  dtype == KW_INT8 ? !rarely() : rarely(),
                  rarely(),
                  rarely(),
                  OneOf(random, {0, 0, 1, 4})};
  if (dtype == KW_INT8 && !c.scales) c.out_dtype = KW_FP32;  // fp16 would overflow.
  return c;
}

LinearCase WithCodes(Random& random, LinearCase c, int bits) {
  c.packed = true, c.bits = bits, c.codes_are_unsigned = random.Below(2);
  c.group_size = OneOf(random, {32, 32, 64, 96, Max(c.k, 1)});
  c.scale_dtype = random.Below(2);
  if (random.Below(2)) c.zero_point_dtype = random.Below(2);
  return c;
}

std::vector<Case> QuantizedCases(const Subject& kernel) {
  Random random = RandomFor(kernel);
  const int bits = kernel.Has("q4") ? 4 : 8;
  std::vector<Case> cases;
  const auto add = [&](const std::string& name, int64_t m, int64_t n, int64_t k) {
    const LinearCase c = Draw(random, random.Below(3), m, n, k);
    cases.push_back(Making<LinearProblem>(name, WithCodes(random, c, bits)));
  };
  add("large", 67, 293, kernel.small ? 570 : 2309);
  if (!kernel.small) add("tall", 600, 70, 90), add("one_row", 1, 777, 4500);
  for (int i = 0; i < (kernel.small ? 12 : 40); ++i) {
    const int64_t m = 1 + random.Below(i % 2 ? 8 : 60), n = 1 + random.Below(150);
    add(Join("random_", i), m, n, OneOf(random, {0, 1, 3, 15, 32, 64, 67, 130}));
  }
  // Every value of x is 127 steps, and so is not moved: the sums are exact, and the largest.
  LinearCase extreme = {3, 18, 1000, KW_FP32, KW_FP32};
  extreme.extreme = true, extreme.bits = bits, extreme.scale_dtype = KW_FP16;
  cases.push_back(Making<LinearProblem>("largest_sum", extreme));
  cases.push_back(Failing<kw_linear_args>(cases[0], "other_shape", KW_INVALID_ARGUMENT,
                                          "quantised from", [](auto& a, Problem&) { --a.k; }));
  return cases;
}

std::vector<Case> CpuCases(const Subject& kernel) {
  const kw_dtype dtype = kernel.dtype().value_or(KW_FP32);
  Random random = RandomFor(kernel);
  // The kernels with no dtype read a plain weight of any floating type, in one layout.
  const auto in_its_form = [&](LinearCase c) {
    if (kernel.dtype()) return c;
    c.dtype = random.Below(3), c.packed = false, c.weight_column_major = kernel.Has("stream");
    c.weight_dtype = random.Below(3);
    return c;
  };
  const auto draw = [&](int64_t m, int64_t n, int64_t k) {
    return in_its_form(Draw(random, dtype, m, n, k));
  };
  std::vector<Case> cases = {
      Making<LinearProblem>("large", draw(67, 293, kernel.small ? 270 : 2309))};
  if (!kernel.small) {
    cases.push_back(Making<LinearProblem>("tall", draw(1100, 70, 90)));
    cases.push_back(Making<LinearProblem>("one_row", draw(1, 777, 4500)));
  }
  for (int i = 0; i < (kernel.small ? 12 : 40); ++i) {
    const int64_t m = 1 + random.Below(i % 2 ? 8 : 60), n = 1 + random.Below(150);
    const int64_t k = OneOf(random, {0, 1, 2, 3, 15, 32, 64, 67, 130});
    cases.push_back(Making<LinearProblem>(Join("random_", i), draw(m, n, k)));
  }
  const Case plain = Making<LinearProblem>("", in_its_form({2, 2, 2, dtype, KW_FP32, false}));
  const auto refuses = [&](const char* argument, void (*change)(kw_linear_args&)) {
    cases.push_back(Failing<kw_linear_args>(plain, argument, KW_INVALID_ARGUMENT,
                                            Join(argument, ": "),
                                            [=](auto& args, Problem&) { change(args); }));
  };
  refuses("weight", [](auto& a) { a.weight.dtype = KW_BOOL; });
  cases.push_back(Failing<kw_linear_args>(
      plain, "two_types", KW_UNSUPPORTED, "second operand",
      [](auto& a, Problem&) { a.weight.dtype = a.x.dtype == KW_INT8 ? KW_FP16 : KW_INT8; }));
  refuses("out", [](auto& a) { a.out = Transposed(a.out); });
  refuses("activation", [](auto& a) { a.activation = 5; });
  refuses("bias", [](auto& a) { a.bias = {a.out.data, KW_INT8, 1}; });
  if (dtype != KW_INT8) return cases;

  refuses("k", [](auto& a) { a.k = KW_MAX_INT8_DEPTH + 1; });
  cases.push_back(Making<LinearProblem>("exact", LinearCase{7, 33, 1001, dtype, KW_FP32}));
  LinearCase extreme = {2, 3, KW_MAX_INT8_DEPTH, dtype, KW_FP32};
  extreme.extreme = true;
  cases.push_back(Making<LinearProblem>("largest_sum", extreme));
  return cases;
}

// One dtype, and a plain weight. The names differ from those of the same kernel's GEMM cases.
std::vector<Case> DeviceCases(const Subject& kernel) {
  const kw_dtype dtype = *kernel.dtype();
  Random random = RandomFor(kernel);
  const auto layer = [&](int64_t m, int64_t n, int64_t k, kw_activation activation, bool bias) {
    LinearCase c = {m, n, k, dtype, dtype, false, activation, bias};
    c.x_column_major = kernel.Has(Join(NameOf(dtype), "_column"));
    c.weight_column_major = !kernel.Has("row_column") && !kernel.Has("column_column");
    return c;
  };
  std::vector<Case> cases;
  for (kw_activation activation = 0; activation < int{std::size(kActivationNames)}; ++activation) {
    const int64_t m = kernel.small ? 24 : 520, n = kernel.small ? 136 : 1032;
    cases.push_back(Making<LinearProblem>(Join("linear_", kActivationNames[activation]),
                                          layer(m, n, 72, activation, true)));
  }
  for (int i = 0; i < (kernel.small ? 10 : 30); ++i) {
    const auto size = [&] { return OneOf(random, {1, 8, 13, 64, 67}); };
    const int64_t m = size(), n = size(), k = i ? size() : 0;
    LinearCase c = layer(m, n, k, random.Below(5), i % 3 != 2);
    c.x_column_major = random.Below(4) == 0, c.weight_column_major = random.Below(2);
    c.gap = OneOf(random, {0, 0, 1, 8});
    cases.push_back(Making<LinearProblem>(Join("linear_random_", i), c));
  }
  const auto refuses = [&](const char* name, const char* message, void (*change)(kw_linear_args&)) {
    cases.push_back(Failing<kw_linear_args>(cases[0], name, KW_UNSUPPORTED, message,
                                            [=](auto& args, Problem&) { change(args); }));
  };
  refuses("int8", "not int8", [](auto& a) { a.x.dtype = a.weight.dtype = KW_INT8; });
  refuses("packed", "weight: ", [](auto& a) { a.weight_is_packed = 1; });
  refuses("scales", "scales: ", [](auto& a) { a.weight_scale = a.bias; });
  refuses("bias_dtype", "bias: ", [](auto& a) { a.bias.dtype = a.x.dtype ? KW_FP32 : KW_FP16; });
  return cases;
}

std::vector<Case> PackCases(const Subject& kernel) {
  Random random = RandomFor(kernel);
  std::vector<Case> cases;
  for (int i = 0; i < 32; ++i) {
    const kw_dtype dtype = i % 4;
    if (dtype == KW_INT8 && !kernel.Has("avx2") && !kernel.Has("portable")) continue;
    const int64_t n = i ? 1 + random.Below(100) : 700;
    LinearCase c = Draw(random, dtype, 0, n, i ? 1 + random.Below(100) : 500);
    c.packed = true;
    cases.push_back(Making<bench::PackProblem>(Join("random_", i), c));
  }
  for (int i = 0; i < 16; ++i) {
    const int64_t n = 1 + random.Below(40), k = 1 + random.Below(200);
    LinearCase c = WithCodes(random, Draw(random, random.Below(3), 0, n, k), i % 2 ? 4 : 8);
    if (i < 8) c.scale_dtype = c.zero_point_dtype = std::nullopt;
    cases.push_back(Making<bench::PackProblem>(Join("quantized_", i), c));
  }
  cases.push_back(
      Failing<kw_pack_weight_args>(cases[1], "too_little_room", KW_INVALID_ARGUMENT,
                                   "packed: ", [](auto& args, Problem&) { --args.packed_bytes; }));
  return cases;
}

const AddCases kLinear(KW_LINEAR, [](const Subject& kernel) {
  if (kernel.Has("quantized")) return QuantizedCases(kernel);
  return kernel.on_device ? DeviceCases(kernel) : CpuCases(kernel);
});
const AddCases kPackWeight(KW_PACK_WEIGHT, PackCases);

}  // namespace
}  // namespace kw::test
