// Register tiles, and the one that any operation may use: a product with a packed panel.
#pragma once

#include "kernels/cpu/isa.h"

namespace kw::cpu {

constexpr int kPrefetchBytesPerStep = 8;

// A register tile comes with every smaller one that the edges of a matrix need.
template <class Args>
struct Tile {
  using Function = void (*)(const Args&);

  int rows, columns, lanes;
  const Function* functions;

  // For a tile whose functions are listed as [rows][vectors].
  Function For(int64_t height, int64_t width) const {
    const int shift = __builtin_ctz(lanes);
    return functions[(height - 1) * (columns >> shift) + ((width - 1) >> shift)];
  }

  // The rows to take next. The last two tiles share what is left, as one very short tile would
  // have too few accumulators to hide the latency of a multiply-add.
  int64_t NextRows(int64_t remaining) const {
    if (remaining <= rows) return remaining;
    return remaining < 2 * rows ? (remaining + 1) / 2 : rows;
  }
};

// c = alpha * a * b + beta * c. `a` and `c` are row-major; `b` is a panel, as wide as the full
// tile.
struct PanelArgs {
  int64_t steps;
  const Word* a;
  int64_t lda;
  const Word* b;
  float* c;
  int64_t ldc;
  float alpha, beta;
  const char* prefetch;  // steps * kPrefetchBytesPerStep bytes that are needed soon.
};
using PanelTile = Tile<PanelArgs>;

// Any number of rows, against as many panels as `columns` take. Whole vectors of `c` are written.
// Returns where prefetching has come to.
static inline const char* MultiplyPanels(const PanelTile& tile, PanelArgs args, int64_t rows,
                                         int64_t columns) {
  const Word* const a = args.a;
  float* const c = args.c;
  for (int64_t column = 0; column < columns; column += tile.columns) {
    for (int64_t row = 0, height; row < rows; row += height) {
      height = tile.NextRows(rows - row);
      args.a = a + row * args.lda;
      args.c = c + row * args.ldc + column;
      tile.For(height, Min(tile.columns, columns - column))(args);
      args.prefetch += args.steps * kPrefetchBytesPerStep;
    }
    args.b += args.steps * tile.columns;
  }
  return args.prefetch;
}

// A row length that keeps successive rows in different cache sets.
static inline int64_t Staggered(int64_t length) {
  constexpr int64_t kLine = kCacheLine / sizeof(float);
  return (CeilDiv(length, kLine) | 1) * kLine;
}

}  // namespace kw::cpu
