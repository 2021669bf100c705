// The CPU's algorithms for a product. Each takes any size and stride that it does not refuse.
#pragma once

#include "kernels/cpu/kernel.h"
#include "kernels/ops/gemm/cpu/tiles.h"
#include "kernels/ops/gemm/op.h"

namespace kw::cpu {

// C cut into about `parts` equal ones, whose sides are multiples of `rows` and `columns`.
struct Parts {
  Parts(int64_t m, int64_t n, int parts, int64_t rows, int64_t columns);

  // Calls run(row, column, arena) for each part. The first is the largest, and sizes the arenas.
  template <class Run>
  void Share(const Team& team, Arena& arena, const Run& run) const {
    const auto shares = arena.TakeShares(team.threads(), [&](Arena& one) { run(0, 0, one); });
    if (arena.counting()) return;
    team.For(count, [&](int64_t part, int worker) {
      Arena own = shares[worker];
      run(part / across * rows, part % across * columns, own);
    });
  }

  int64_t rows, columns, across, count;
};

// With few rows the time goes to reading B, so this counts as if there were more.
inline double CostOf(const Product& g) { return 2.0 * Max(g.m, 8) * g.n * g.k; }

class CpuGemm : public CpuKernel<Gemm> {
 public:
  int Fitness(const Args& args) const final;

 protected:
  CpuGemm(const Instance& instance, Types types, int rows, int columns)
      : CpuKernel(instance, types),
        isa_(instance.isa),
        cache_{instance.cache[0], instance.cache[1], instance.cache[2]},
        rows_(rows),
        columns_(columns) {}

  // Whether this algorithm would rather solve C^T = B^T A^T. By default, to write rows of C.
  virtual bool Transposes(const Product& g) const {
    return g.c.column_stride != 1 && g.c.row_stride == 1;
  }
  Product Oriented(const Product& g) const { return Transposes(g) ? Transposed(g) : g; }
  // From 0 to 99, among kernels with vectors of one width.
  virtual int Suitability(const Product& oriented) const = 0;

  // These work on the calling thread. The arena for a part also serves any smaller one.
  virtual void RunPart(const Product& part, Arena& arena) const = 0;
  virtual void RunAlong(Product first, const kw_stack_axis& axis, Arena& arena) const;
  // Gives each thread an equal part of C, as a product of its own.
  virtual void RunOnThreads(const Product& oriented, const Team& team, Arena& arena) const;

  const Isa& isa_;
  const struct {
    int64_t m, n, k;
  } cache_;
  const int rows_, columns_;

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const final;
  void ShareStack(const Args& args, const Team& team, Arena& arena) const;
};

// Packs a block of B for the L2 cache and passes rows of A over it from the L1 cache.
class PackedGemm final : public CpuGemm {
 public:
  PackedGemm(const Instance& instance, const PanelTile& tile)
      : CpuGemm(instance, instance.Widening(), tile.rows, tile.columns), tile_(tile) {}

 private:
  int Suitability(const Product& oriented) const override;
  void RunPart(const Product& part, Arena& arena) const override;
  void RunOnThreads(const Product& oriented, const Team& team, Arena& arena) const override;
  void MultiplyTogether(const Product& block, int64_t step_k, const Team& team, float* packed_a,
                        Arena::Shares shares) const;
  void MultiplyBlock(const Product& block, float* packed_a, float* packed_b, float* edge) const;
  void MultiplyColumns(const Product& slice, float* packed_b, float* edge) const;
  void MultiplyRows(PanelArgs args, int64_t rows, int64_t columns, float* edge) const;

  const PanelTile& tile_;
};

// Multiplies in the operands' own type, with the tiles of a linear layer.
class FusedGemm final : public CpuGemm {
 public:
  FusedGemm(const Instance& instance, const FusedTile& tile)
      : CpuGemm(instance, instance.Exactly(), tile.rows, tile.columns), tile_(tile) {}
  const char* Refusal(const Args& args) const override;

 private:
  int Suitability(const Product& oriented) const override;
  void RunPart(const Product& part, Arena& arena) const override;

  const FusedTile& tile_;
};

// For products so small that packing, or even a call for each, would cost more than they do.
class TinyGemm final : public CpuGemm {
 public:
  TinyGemm(const Instance& instance, const TinyTile& tile)
      : CpuGemm(instance, instance.Widening(), tile.rows, tile.columns), tile_(tile) {}

 private:
  int Suitability(const Product& oriented) const override;
  void RunPart(const Product& part, Arena& arena) const override;
  void RunAlong(Product first, const kw_stack_axis& axis, Arena& arena) const override;
  void Multiply(const Product& g, const kw_stack_axis& along) const;

  const TinyTile& tile_;
};

// For few rows, where packing B would cost as much as using it: B is read once, where it lies.
class SkinnyGemm : public CpuGemm {
 public:
  // Calls finish(part of the product, its row and column, sums, ld) for each block of fp32 sums.
  using Finish = std::function<void(const Product&, int64_t, int64_t, const float*, int64_t)>;
  void Sum(const Product& part, Arena& arena, const Finish& finish) const;

 protected:
  SkinnyGemm(const Instance& instance, int rows, int columns)
      : CpuGemm(instance, instance.Widening(), rows, columns) {}

  bool Transposes(const Product& g) const final { return g.n < g.m; }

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
  int Suitability(const Product& oriented) const final;
  void RunPart(const Product& part, Arena& arena) const final;
  virtual void Accumulate(const Block& block) const = 0;
};

// Skinny, with B row-major: a band of B's rows is used while the next band is prefetched.
class StreamGemm final : public SkinnyGemm {
 public:
  StreamGemm(const Instance& instance, const StreamTile& tile)
      : SkinnyGemm(instance, tile.rows, tile.columns), tile_(tile) {}
  const char* Refusal(const Args& args) const override;

 private:
  void Accumulate(const Block& block) const override;

  const StreamTile& tile_;
};

// Skinny, with B column-major, as a linear layer's weights are: each result is a dot product.
class DotGemm final : public SkinnyGemm {
 public:
  DotGemm(const Instance& instance, const DotTile& tile)
      : SkinnyGemm(instance, tile.rows, tile.columns), tile_(tile) {}
  const char* Refusal(const Args& args) const override;

 private:
  void Accumulate(const Block& block) const override;
  void MultiplyColumns(DotArgs& args, int64_t rows, kw_dtype dtype) const;

  const DotTile& tile_;
};

// Runs each group on the library's own choice for its number of rows.
class EachGroup final : public CpuKernel<GroupedMatmul> {
 public:
  explicit EachGroup(const Instance& instance) : CpuKernel(instance, instance.Widening()) {}

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override;
};

}  // namespace kw::cpu
