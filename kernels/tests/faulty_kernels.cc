// A library with planted faults, to show that the benchmarks catch them.
#include <cmath>
#include <string_view>

#include "kernels/runtime/error.h"
#include "kernels/runtime/registry.h"

namespace kw {
namespace {

class FaultyGemm : public GemmKernel {
 public:
  using GemmKernel::GemmKernel;
  const char* Refusal(const kw_gemm_args&) const override { return Is("refuses") ? "no" : nullptr; }
  int Fitness(const kw_gemm_args&) const override { return 0; }

  void Run(const kw_gemm_args& g, const kw_options&) const override {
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
  bool Is(std::string_view fault) const { return name() == fault; }
};

// Dense, whatever the index list says; one head of size 1.
class IgnoresSparsity : public AttentionKernel {
 public:
  using AttentionKernel::AttentionKernel;
  const char* Refusal(const kw_attention_args&) const override { return nullptr; }
  int Fitness(const kw_attention_args&) const override { return 0; }

  void Run(const kw_attention_args& args, const kw_options&) const override {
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
    registry.Add(new FaultyGemm(name));
  }
  registry.Add(new IgnoresSparsity("ignores_sparsity"));
}

}  // namespace kw
