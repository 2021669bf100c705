// What a stand-in kernel type says about itself: all that the host model needs to walk its tiles.
#pragma once

#include <cstdint>

namespace Catlass::StandIn {

enum class Kind { kPlain, kPadded, kSliceM, kGrouped, kDequantize, kGelu };
enum class Dtype { kFp32, kFp16, kBf16, kInt8, kInt32 };
enum class Layout { kRowMajor, kColumnMajor, kZn, kNz };

struct Operand {
  Dtype dtype;
  Layout layout;
  bool padded;
};

struct Tile {
  int64_t m, n, k;
};

struct Description {
  Kind kind;
  Operand a, b, c;
  Tile l1_tile, l0_tile;
  int64_t swizzle_offset, swizzle_direction;
};

}  // namespace Catlass::StandIn
