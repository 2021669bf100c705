#ifndef KERNELS_ATTENTION_CPU_ATTENTION_H_
#define KERNELS_ATTENTION_CPU_ATTENTION_H_

#include "kernels/cpu/tiles.h"
#include "kernels/runtime/registry.h"

namespace kw::cpu {

struct AttentionTile {
  int64_t queries, keys;
};

// Online-softmax attention, transposed: scores^T = K * Q^T and out^T = V^T * weights^T. Queries
// then lie across vector lanes, and both products use the GEMM's register tiles.
class Attention final : public AttentionKernel {
 public:
  Attention(const char* name, const Isa& isa, AttentionTile cache, const PanelTile& tile)
      : AttentionKernel(name), isa_(isa), cache_(cache), tile_(tile) {}

  const char* Refusal(const kw_attention_args& args) const override;
  int Fitness(const kw_attention_args& args) const override;
  void Run(const kw_attention_args& args, const kw_options& options) const override;

 private:
  const Isa& isa_;
  const AttentionTile cache_;
  const PanelTile& tile_;
};

}  // namespace kw::cpu

#endif  // KERNELS_ATTENTION_CPU_ATTENTION_H_
