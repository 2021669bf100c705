// The three CPU algorithms. Each takes any size, dtype and stride that it does not refuse.
#ifndef KERNELS_GEMM_CPU_GEMM_H_
#define KERNELS_GEMM_CPU_GEMM_H_

#include "kernels/cpu/tiles.h"
#include "kernels/runtime/registry.h"

namespace kw::cpu {

struct CacheTile {
  int64_t m, n, k;
};

class CpuGemm : public GemmKernel {
 public:
  const char* Refusal(const kw_gemm_args& args) const override;
  int Fitness(const kw_gemm_args& args) const final;
  void Run(const kw_gemm_args& args, const kw_options& options) const final;

 protected:
  CpuGemm(const char* name, const Isa& isa, CacheTile cache, int rows, int columns)
      : GemmKernel(name), isa_(isa), cache_(cache), rows_(rows), columns_(columns) {}

  // The problem or its transpose, whichever this algorithm would rather solve.
  virtual kw_gemm_args Oriented(const kw_gemm_args& args) const = 0;
  // From 0 to 9, within one instruction set.
  virtual int Suitability(const kw_gemm_args& oriented) const = 0;
  virtual void RunPart(const kw_gemm_args& part) const = 0;
  // Gives each thread an equal part of C, as a GEMM of its own.
  virtual void RunOnThreads(const kw_gemm_args& oriented, int threads) const;

  const Isa& isa_;
  const CacheTile cache_;
  const int rows_, columns_;
};

// Packs a block of B for the L2 cache and passes rows of A over it from the L1 cache.
class PackedGemm final : public CpuGemm {
 public:
  PackedGemm(const char* name, const Isa& isa, CacheTile cache, const PanelTile& tile)
      : CpuGemm(name, isa, cache, tile.rows, tile.columns), tile_(tile) {}

 private:
  kw_gemm_args Oriented(const kw_gemm_args& args) const override;
  int Suitability(const kw_gemm_args& oriented) const override;
  void RunPart(const kw_gemm_args& part) const override;
  void RunOnThreads(const kw_gemm_args& oriented, int threads) const override;
  void MultiplyTogether(const kw_gemm_args& block, int64_t step_k, int threads) const;
  void MultiplyBlock(const kw_gemm_args& block, float* packed_a, float* packed_b,
                     float* edge) const;
  void MultiplyColumns(const kw_gemm_args& slice, float* packed_b, float* edge) const;
  void MultiplyRows(PanelArgs args, int64_t rows, int64_t columns, float* edge) const;

  const PanelTile& tile_;
};

// For few rows, where packing B would cost as much as using it: B is read once, where it lies.
class SkinnyGemm : public CpuGemm {
 protected:
  using CpuGemm::CpuGemm;

  // sums += a * b, where `a` is packed, and padded with zeros to whole vectors.
  struct Block {
    int64_t rows, columns, depth;
    const float* a;
    int64_t lda;
    kw_matrix b;
    float* sums;
    int64_t ldc;
    float* spare;  // Room for lda x one register tile's columns.
  };

 private:
  kw_gemm_args Oriented(const kw_gemm_args& args) const final;
  int Suitability(const kw_gemm_args& oriented) const final;
  void RunPart(const kw_gemm_args& part) const final;
  virtual void Accumulate(const Block& block) const = 0;
};

// Skinny, with B row-major: a band of B's rows is used while the next band is prefetched.
class StreamGemm final : public SkinnyGemm {
 public:
  StreamGemm(const char* name, const Isa& isa, CacheTile cache, const StreamTile& tile)
      : SkinnyGemm(name, isa, cache, tile.rows, tile.columns), tile_(tile) {}
  const char* Refusal(const kw_gemm_args& args) const override;

 private:
  void Accumulate(const Block& block) const override;

  const StreamTile& tile_;
};

// Skinny, with B column-major, as a linear layer's weights are: each result is a dot product.
class DotGemm final : public SkinnyGemm {
 public:
  DotGemm(const char* name, const Isa& isa, CacheTile cache, const DotTile& tile)
      : SkinnyGemm(name, isa, cache, tile.rows, tile.columns), tile_(tile) {}
  const char* Refusal(const kw_gemm_args& args) const override;

 private:
  void Accumulate(const Block& block) const override;
  void MultiplyColumns(DotArgs& args, int64_t rows, kw_dtype dtype) const;

  const DotTile& tile_;
};

// The part of a GEMM that makes `rows` x `columns` of C, from (row, column).
kw_gemm_args PartOf(const kw_gemm_args& args, int64_t row, int64_t column, int64_t rows,
                    int64_t columns);

// The length of the fewest equal steps, each at most `limit` and a multiple of `unit` where that
// fits, that cover `total`. Equal steps avoid a last block too thin to pay for its overhead.
int64_t EvenStep(int64_t total, int64_t limit, int64_t unit);

}  // namespace kw::cpu

#endif  // KERNELS_GEMM_CPU_GEMM_H_
