#pragma once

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
  const QuantizedHeader* header;
  const QuantizedLayout* layout;
  const char* panel;
  int64_t column;  // Within the panel.
  int64_t first_block, blocks;
  int64_t group, blocks_left;  // That of the first block, and how many of its blocks are to come.
  const RoundedBlock* x;       // Each row has `blocks` of them.
  float* sums;                 // They lack the header's factor.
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
};

}  // namespace kw::cpu
