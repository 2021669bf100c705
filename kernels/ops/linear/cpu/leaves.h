#ifndef KERNELS_OPS_LINEAR_CPU_LEAVES_H_
#define KERNELS_OPS_LINEAR_CPU_LEAVES_H_

#include "kernels/ops/gemm/cpu/tiles.h"
#include "kernels/ops/linear/quantized.h"

namespace kw::cpu {

// A block of one row of x, as scale * values.
struct RoundedBlock {
  int8_t values[kBlock];
  float scale;
  int32_t start;  // What a sum of products begins with, to take away the middle code.
  float total;    // Of scale * values, for the zero points.
};

// sums += x * weight, for one register tile over `blocks` of K.
struct QuantizedArgs {
  int64_t blocks;
  const RoundedBlock* x;  // Each row has `blocks` of them.
  const char* codes;
  int64_t panel_bytes;
  // A row for each block, and `ld` apart, as those of `sums` are. An offset is what the middle code
  // stands for; there may be none.
  const float *scales, *offsets;
  float* sums;
  int64_t ld;
  const char* prefetch;  // It moves on by so many bytes with each block.
  int64_t prefetch_step;
};
using QuantizedTile = Tile<QuantizedArgs>;  // [rows][vectors]

struct LinearLeaves {
  // Applies an epilogue to sums in memory. Their rows are whole vectors.
  void (*finish)(const Epilogue& epilogue, const float* sums, int64_t ld, int64_t rows);
  // For a weight of 4 bits, and of 8. A block with a NaN or an infinity gets a scale of NaN.
  void (*round[2])(const float* x, int64_t blocks, RoundedBlock* to);
  // The scales and any offsets of one panel, for some of its blocks.
  void (*widen)(const QuantizedHeader& header, const char* panel, int64_t first, int64_t blocks,
                float* scales, float* offsets, int64_t ld);
};

}  // namespace kw::cpu

#endif  // KERNELS_OPS_LINEAR_CPU_LEAVES_H_
