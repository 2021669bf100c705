// A library with planted faults, to show that the benchmarks catch them.
#include <cmath>
#include <string_view>

#include "kernels/ops/attention/op.h"
#include "kernels/ops/gemm/op.h"
#include "kernels/runtime/registry.h"

namespace kw {
namespace {

constexpr Types kFp32 = {SetOf(KW_FP32), SetOf(KW_FP32), KW_FP32, SetOf(KW_FP32)};

class FaultyGemm : public Kernel<Gemm> {
 public:
  explicit FaultyGemm(const char* fault) : Kernel(fault, kFp32, 0) {}
  const char* Refusal(const Args&) const override { return Is("refuses") ? "no" : nullptr; }

  void Run(const Args& g, const kw_launch&) const override {
    if (Is("throws")) throw Error(KW_RUNTIME_ERROR, "broken");
    const auto *a = static_cast<float*>(g.a.data), *b = static_cast<float*>(g.b.data);
    for (int64_t i = 0; i < g.m * g.n; ++i) {
      float sum = 0;
      for (int64_t k = 0; k < g.k - Is("drops_last_k"); ++k) {
        sum += a[i / g.n * g.k + k] * b[k * g.n + i % g.n];
      }
      const bool chosen = i == g.m / 2 * g.n + g.n / 3;
      if (chosen && Is("skips_one")) continue;
      static_cast<float*>(g.c.data)[i] = sum + (chosen && Is("one_is_off"));
    }
  }

 private:
  bool Is(std::string_view fault) const { return name == fault; }
};

// Dense, whatever the index list says; one head of size 1.
class IgnoresSparsity : public Kernel<Attention> {
 public:
  IgnoresSparsity() : Kernel("ignores_sparsity", kFp32, 0) {}

  void Run(const Args& args, const kw_launch&) const override {
    const auto at = [](kw_tensor tensor, int64_t i) {
      return static_cast<float*>(tensor.data) + i;
    };
    for (int64_t query = 0; query < args.s_q; ++query) {
      double sum = 0, total = 0;
      for (int64_t key = 0; key < args.s_kv; ++key) {
        const double weight = std::exp(*at(args.q, query) * *at(args.k, key));
        sum += weight;
        total += weight * *at(args.v, key);
      }
      *at(args.out, query) = total / sum;
      args.lse[query] = std::log(sum);
    }
  }
};

}  // namespace

void RegisterAllKernels(Registry& registry) {
  for (const char* name :
       {"right", "refuses", "throws", "drops_last_k", "skips_one", "one_is_off"}) {
    registry.Add(new FaultyGemm(name), {"alpha", "beta", "stack"});
  }
  registry.Add(new IgnoresSparsity, {"sabi", "causal"});
}

}  // namespace kw

const kw::Backend* kw_backend() {
  static constexpr kw::Backend kBackend = {"cpu",
                                           KW_FP32,
                                           [](kw::Features) -> const char* { return nullptr; },
                                           [](kw::FactSink) { return kw_status{KW_OK}; },
                                           nullptr,
                                           nullptr,
                                           nullptr,
                                           [](const kw_launch&) { return 1; }};
  return &kBackend;
}
