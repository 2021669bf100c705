// The stored form of a quantised weight, which is the same on every CPU and in every release.
//
// A header is followed by a panel for each 16 rows of the weight. A panel has the scales of all its
// groups, then any zero points, then the codes. Each is laid out as a packed weight's steps are,
// with the 16 rows side by side. A step of codes has four bytes for each row: four consecutive
// codes of 8 bits, or eight of 4, of which the first four are in the low halves. Codes are stored
// unsigned, and the middle one stands for 0.
#pragma once

#include "kernels/runtime/weight_formats.h"

namespace kw {

// Activations are rounded in blocks of this many values, and a weight's group is whole blocks.
constexpr int kBlock = 32;

struct QuantizedHeader {
  char mark[4] = {'k', 'w', 'q', 'w'};
  uint8_t version = 1;
  uint8_t bits = 0;
  uint8_t scale_bytes = 2, zero_point_bytes = 0;  // 2 for fp16, and 4 for fp32.
  int64_t n = 0, k = 0;
  int64_t group_size = 0;   // A multiple of kBlock.
  float factor = 1;         // Of every scale. It keeps small ones in the range of fp16.
  int32_t middle_code = 0;  // What the zero points call it: 0, unless their codes were unsigned.
  char unused[24] = {};
};
static_assert(sizeof(QuantizedHeader) == 64);

// Where things are, in bytes: in a panel, unless they are named for the whole.
struct QuantizedLayout {
  int64_t groups, blocks, zero_points, codes, block_bytes, panel_bytes, total_bytes;
};

// The functions are static for the reason that numbers.h gives.
static constexpr QuantizedLayout LayoutOf(const QuantizedHeader& header) {
  const int64_t groups = CeilDiv(header.k, header.group_size), blocks = CeilDiv(header.k, kBlock);
  // An even count keeps the codes on cache lines.
  const int64_t values = RoundUp(groups, 2) * kPanelColumns;
  const int64_t zero_points = values * header.scale_bytes;
  const int64_t codes = zero_points + values * header.zero_point_bytes;
  const int64_t block_bytes = kPanelColumns * kBlock * header.bits / 8;
  const int64_t panel_bytes = codes + blocks * block_bytes;
  return {groups,
          blocks,
          zero_points,
          codes,
          block_bytes,
          panel_bytes,
          int64_t{sizeof header} + CeilDiv(header.n, kPanelColumns) * panel_bytes};
}

// The byte of a row's code number `k`, from the panel's first code. With 4 bits, `k & 4` is its
// shift.
static constexpr int64_t CodeOffset(int bits, int64_t row, int64_t k) {
  return ((bits == 4 ? k / 8 : k / 4) * kPanelColumns + row % kPanelColumns) * 4 + k % 4;
}

// Throws kw::Error unless `packed` starts with a header for an n x k weight.
QuantizedHeader ReadQuantizedHeader(const void* packed, int64_t n, int64_t k);
// Writes row-major values.
void Dequantize(const void* packed, const QuantizedHeader& header, float* values);

}  // namespace kw
