// The arguments of the generated register tiles that only products use.
#pragma once

#include "kernels/cpu/tiles.h"
#include "kernels/ops/gemm/product.h"

namespace kw::cpu {

// c += a * b on a row of register tiles. `b` is row-major, and read where it lies, in its own type.
struct StreamArgs {
  int64_t depth, columns;
  const float* a;
  int64_t lda;
  const void* b;
  int64_t ldb;
  float* c;
  int64_t ldc;
  float* copy;            // Where a copying function leaves its one tile of `b`, packed as fp32.
  const char* prefetch;   // If null, each row of `b` is prefetched a little ahead of itself.
  int64_t prefetch_step;  // In bytes, for each row of each tile of `b`.
};
constexpr int kPrefetchAlongRow = 512;
using StreamTile = Tile<StreamArgs>;  // [rows][dtype of b], then the full tile that copies.

// c += a * b on one register tile. `b` is column-major, and `depth` is whole vectors.
struct DotArgs {
  int64_t depth;
  const float* a;
  int64_t lda;
  const void* b;
  int64_t ldb;
  float* c;
  int64_t ldc;
  int64_t prefetch_bytes;  // How far from each element of `b` to prefetch.
};
using DotTile = Tile<DotArgs>;  // [rows][dtype of b]

// What becomes of a block's finished sums. Its arrays start at the block, and are whole vectors.
//   out = activation((sums - row_offsets) * row_scales * column_scales + bias + beta * out)
struct Epilogue {
  const int32_t* row_offsets;  // Only for int8.
  const float* row_scales;
  const float *column_scales, *bias;  // Either may be null.
  float beta;
  kw_activation activation;
  kw_matrix out;
  int64_t columns;
};

constexpr int kStepsPerPrefetch = kCacheLine / sizeof(Word);
constexpr int kStepsPerChain = 128;

// One register tile against panels in the layout of runtime/panels.h.
struct FusedArgs {
  int64_t steps;
  const Word* a;
  int64_t lda;
  int64_t next_a;  // The bytes from `a` to the rows that are needed next.
  const char* b;
  int64_t panel_bytes;
  // Prefetched beside each panel, moving on by so many bytes with each step.
  const char* prefetch;
  int64_t prefetch_step;
  // Room for the tile. It has the sums over earlier steps if `resume`, and is left with all of them
  // if there is no epilogue.
  Word* sums;
  int64_t ld_sums;
  bool resume;
  const Epilogue* epilogue;
  int64_t row, column;  // Within the epilogue's block.
};
using FusedTile = Tile<FusedArgs>;  // [rows][vectors]

// Some rows and at most one vector of columns, in each of `along.count` fp32 products. The rows of
// B and C are contiguous.
struct TinyArgs {
  Product product;
  kw_stack_axis along;
};
using TinyTile = Tile<TinyArgs>;  // [rows]

}  // namespace kw::cpu
