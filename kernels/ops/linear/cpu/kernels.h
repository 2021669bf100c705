#ifndef KERNELS_OPS_LINEAR_CPU_KERNELS_H_
#define KERNELS_OPS_LINEAR_CPU_KERNELS_H_

#include "kernels/ops/gemm/cpu/fused.h"
#include "kernels/ops/gemm/cpu/kernels.h"
#include "kernels/ops/linear/cpu/leaves.h"
#include "kernels/ops/linear/op.h"

namespace kw::cpu {

// A plain weight is packed block by block as it is used, and gives the bits of a packed one.
class FusedLinear final : public CpuKernel<Linear> {
 public:
  FusedLinear(const Instance& instance, const FusedTile& tile)
      : CpuKernel(instance, instance.Exactly()), tile_(tile) {}

  int Fitness(const Args& args) const override;

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;

  const FusedTile& tile_;
};

// For a plain weight and few rows, where packing would cost more than the product.
class SkinnyLinear final : public CpuKernel<Linear> {
 public:
  SkinnyLinear(const Instance& instance, const DotTile& tile, const LinearLeaves& leaves)
      : SkinnyLinear(instance, new DotGemm(instance, tile), tile.columns, true, leaves) {}
  SkinnyLinear(const Instance& instance, const StreamTile& tile, const LinearLeaves& leaves)
      : SkinnyLinear(instance, new StreamGemm(instance, tile), tile.columns, false, leaves) {}

  const char* Refusal(const Args& args) const override;
  int Fitness(const Args& args) const override;

 private:
  SkinnyLinear(const Instance& instance, const SkinnyGemm* product, int columns, bool reads_rows,
               const LinearLeaves& leaves)
      : CpuKernel(instance, instance.Widening()),
        product_(product),
        columns_(columns),
        reads_rows_(reads_rows),
        leaves_(leaves) {}

  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;

  const std::unique_ptr<const SkinnyGemm> product_;
  const int columns_;
  const bool reads_rows_;
  const LinearLeaves& leaves_;
};

class WeightPacker final : public CpuKernel<PackWeight> {
 public:
  explicit WeightPacker(const Instance& instance)
      : CpuKernel(instance, {0, kWeightDtypes, kNoAccumulator, 0}) {}

  const char* Refusal(const Args& args) const override;

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
};

}  // namespace kw::cpu

#endif  // KERNELS_OPS_LINEAR_CPU_KERNELS_H_
