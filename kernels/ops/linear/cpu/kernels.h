#pragma once

#include "kernels/ops/gemm/cpu/fused.h"
#include "kernels/ops/gemm/cpu/kernels.h"
#include "kernels/ops/linear/cpu/leaves.h"
#include "kernels/ops/linear/op.h"

namespace kw::cpu {

// Best when one cache tile holds every row, so that the weight is read once; and then the lower
// the better. Otherwise the higher.
inline int FitOfRows(const Instance& instance, int64_t rows) {
  const int size = 64 - __builtin_clzl(instance.cache[0]);
  return rows <= instance.cache[0] ? 99 - size : size;
}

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

// For a quantised weight. It rounds x to int8, and multiplies the codes where they lie.
class QuantizedLinear final : public CpuKernel<Linear> {
 public:
  QuantizedLinear(const Instance& instance, const QuantizedTile& tile, const LinearLeaves& leaves)
      : CpuKernel(instance, {kFloats, SetOf(instance.dtype), KW_FP32, kFloats}),
        tile_(tile),
        leaves_(leaves) {}

  int Fitness(const Args& args) const override;

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;

  const QuantizedTile& tile_;
  const LinearLeaves& leaves_;
};

class WeightPacker final : public CpuKernel<PackWeight> {
 public:
  explicit WeightPacker(const Instance& instance)
      : CpuKernel(instance, {0, kWeightDtypes, kNoAccumulator, 0}) {}

  const char* Refusal(const Args& args) const override;

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
  void Quantize(const Args& args, const kw_launch& launch) const;
};

}  // namespace kw::cpu
