// The CPU's attention kernels. All but decoding multiply with the panel tiles that GEMM uses.
#pragma once

#include "kernels/cpu/kernel.h"
#include "kernels/ops/attention/cpu/leaves.h"
#include "kernels/ops/attention/op.h"

namespace kw::cpu {

// What a kernel computes with. Its cache tile is `queries` by `keys`.
struct AttentionTools {
  const Isa& isa;
  const Steps& steps;
  const PanelTile& tile;
  const AttentionLeaves& leaves;
  int64_t queries, keys;
};

template <class Op>
class AttentionKernel : public CpuKernel<Op> {
 public:
  AttentionKernel(const Instance& instance, const PanelTile& tile, const AttentionLeaves& leaves)
      : CpuKernel<Op>(instance, instance.Widening()),
        tools_{instance.isa, instance.steps(), tile, leaves, instance.cache[0], instance.cache[1]} {
  }

  // Within an instruction set, a tile that the queries of one block can fill.
  int Fitness(const typename Op::Args& args) const override {
    const int64_t queries = args.sabi.data ? Min(args.block_q, args.s_q) : args.s_q;
    return this->instance_.Rank() + (queries >= tools_.tile.columns);
  }

 protected:
  const AttentionTools tools_;
};

// Online softmax, transposed: scores^T = K * Q^T and out^T = V^T * weights^T. Queries then lie
// across vector lanes.
class ForwardAttention final : public AttentionKernel<Attention> {
  using AttentionKernel::AttentionKernel;
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
};

// For few queries. Keys lie across the lanes, and the queries of all heads of a group are the rows,
// so K and V are read once, where they lie.
class DecodeAttention final : public AttentionKernel<Attention> {
 public:
  DecodeAttention(const Instance& instance, const AttentionLeaves& leaves)
      : AttentionKernel(instance, kNoTile, leaves) {}

 private:
  static constexpr PanelTile kNoTile = {};

  const char* Refusal(const Args& args) const override;
  int Fitness(const Args& args) const override;
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
};

// Computes the weights again from the LSE, a tile at a time.
class BackwardAttention final : public AttentionKernel<AttentionBackward> {
  using AttentionKernel::AttentionKernel;
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
};

// Estimates each block's share from the exact softmax of a few of its queries.
class SampledSelection final : public AttentionKernel<SelectBlocks> {
  using AttentionKernel::AttentionKernel;
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
};

}  // namespace kw::cpu
