// The two 8-bit floating types, as PyTorch's float8_e4m3fn and float8_e5m2.
#pragma once

#include <cmath>

#include "kernels/runtime/dtype.h"

namespace kw {

struct Float8E4M3 {
  uint8_t bits;
};
struct Float8E5M2 {
  uint8_t bits;
};

static inline float ToFloat(Float8E5M2 value) {
  return ToFloat(Float16{uint16_t(value.bits << 8)});
}
static inline float ToFloat(Float8E4M3 value) {
  if ((value.bits & 0x7F) == 0x7F) return NAN;
  return 256 * ToFloat(Float16{uint16_t((value.bits & 0x80) << 8 | (value.bits & 0x7F) << 7)});
}

// Rounds to nearest, ties to even. A magnitude beyond the largest gives `beyond`.
template <int kFraction, int kBias>
static inline uint8_t Float8Bits(float value, uint32_t beyond) {
  constexpr int kDropped = 23 - kFraction;
  const uint32_t bits = BitCast<uint32_t>(value), magnitude = bits & 0x7FFFFFFF;
  const uint32_t sign = bits >> 24 & 0x80;
  if (value != value) return sign | 0x7F;
  if (magnitude < (128 - kBias) << 23) {
    return sign | uint32_t(std::nearbyint(std::fabs(value) * (1 << (kBias - 1 + kFraction))));
  }
  const uint32_t half = (1 << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1);
  return sign | Min((magnitude - ((127 - kBias) << 23) + half) >> kDropped, beyond);
}

// As in NumPy and PyTorch, too large a value becomes NaN in e4m3, and an infinity in e5m2.
static inline void Assign(Float8E4M3* to, float value) { to->bits = Float8Bits<3, 7>(value, 0x7F); }
static inline void Assign(Float8E5M2* to, float value) {
  to->bits = Float8Bits<2, 15>(value, 0x7C);
}

}  // namespace kw
