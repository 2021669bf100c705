#ifndef KERNELS_LINEAR_CPU_KERNELS_H_
#define KERNELS_LINEAR_CPU_KERNELS_H_

#include "kernels/gemm/cpu/fused.h"
#include "kernels/linear/op.h"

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

class WeightPacker final : public CpuKernel<PackWeight> {
 public:
  explicit WeightPacker(const Instance& instance)
      : CpuKernel(instance, {kMultiplicands, kNoAccumulator, 0}) {}

  const char* Refusal(const Args& args) const override;

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
};

}  // namespace kw::cpu

#endif  // KERNELS_LINEAR_CPU_KERNELS_H_
