// What the loop nests, compiled once, call in code that is compiled for one instruction set.
#ifndef KERNELS_CPU_TILES_H_
#define KERNELS_CPU_TILES_H_

#include <cstdint>

#include "kernels/kernelworks.h"

namespace kw::cpu {

constexpr int kCacheLine = 64;
constexpr int kPrefetchBytesPerStep = 8;

// c = alpha * a * b + beta * c on one register tile. `a` and `c` are row-major; `b` is a packed
// panel, as wide as the full tile.
struct PanelArgs {
  int64_t depth;
  const float* a;
  int64_t lda;
  const float* b;
  float* c;
  int64_t ldc;
  float alpha, beta;
  const char* prefetch;  // depth * kPrefetchBytesPerStep bytes that are needed soon.
};

// c += a * b on a row of register tiles. `b` is row-major, and read where it lies, in its own type.
struct StreamArgs {
  int64_t depth, columns;
  const float* a;
  int64_t lda;
  const void* b;
  int64_t ldb;
  float* c;
  int64_t ldc;
  float* copy;  // Where a copying function leaves its one tile of `b`, packed as fp32.
  const char* prefetch;
  int64_t prefetch_step;  // In bytes, for each row of each tile of `b`.
};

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

using PanelFunction = void (*)(const PanelArgs&);
using StreamFunction = void (*)(const StreamArgs&);
using DotFunction = void (*)(const DotArgs&);

// A register tile comes with every smaller one that the edges of a matrix need.
template <class Function>
struct Tile {
  int rows, columns;
  const Function* functions;
};
using PanelTile = Tile<PanelFunction>;    // [rows][vectors]
using StreamTile = Tile<StreamFunction>;  // [rows][dtype of b], then the full tile that copies.
using DotTile = Tile<DotFunction>;        // [rows][dtype of b]

// One step of online softmax, in base 2. Each column is a query, so no lane talks to another.
struct SoftmaxArgs {
  float* scores;  // keys x width; becomes the unnormalised probabilities.
  int64_t keys;
  float* output;  // head_size x width; rescaled when a maximum grows.
  int64_t head_size;
  int64_t width, stride;
  float *maximum, *sum;
};

struct Isa {
  int rank;  // 0 for portable, and one more for each faster set of the architecture.
  int lanes;
  // Copies a block to row-major fp32.
  void (*load)(const kw_matrix& from, int64_t rows, int64_t columns, float* to, int64_t ld);
  // The same, but as panels of `width` columns, one after another, the last padded with zeros.
  void (*load_panels)(const kw_matrix& from, int64_t rows, int64_t columns, float* to,
                      int64_t width);
  // to = alpha * from + beta * to.
  void (*store)(const float* from, int64_t ld, int64_t rows, int64_t columns, float alpha,
                float beta, const kw_matrix& to);
  void (*softmax)(const SoftmaxArgs& args);
};

namespace avx512 {
extern const Isa kIsa;
}
namespace avx2 {
extern const Isa kIsa;
}
namespace neon {
extern const Isa kIsa;
}
namespace portable {
extern const Isa kIsa;
}

}  // namespace kw::cpu

#endif  // KERNELS_CPU_TILES_H_
