// Rounding of sizes, and the 16-bit floating-point formats one value at a time.
#ifndef KERNELS_RUNTIME_NUMBERS_H_
#define KERNELS_RUNTIME_NUMBERS_H_

#include <cstdint>
#include <cstring>

#include "kernels/kernelworks.h"

// These are static: each instruction set's files get a copy of their own, so that the linker cannot
// hand an AVX-512 copy to code that runs on any CPU.
namespace kw {

static constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0);
}
static constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}
static constexpr int64_t Min(int64_t a, int64_t b) { return a < b ? a : b; }
static constexpr int64_t SizeOf(kw_dtype dtype) { return dtype == KW_FP32 ? 4 : 2; }
static constexpr const char* NameOf(kw_dtype dtype) {
  return dtype == KW_FP32 ? "fp32" : dtype == KW_FP16 ? "fp16" : "bf16";
}

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class To, class From>
static inline To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

static inline float ToFloat(float value) { return value; }
static inline float ToFloat(BFloat16 value) { return BitCast<float>(uint32_t{value.bits} << 16); }
static inline float ToFloat(Float16 value) {
  const uint32_t sign = uint32_t{value.bits & 0x8000u} << 16, magnitude = value.bits & 0x7FFFu;
  uint32_t bits = (magnitude << 13) + (magnitude >= 0x7C00 ? 224 << 23 : 112 << 23);
  if (magnitude < 0x400) bits = BitCast<uint32_t>(magnitude * 0x1p-24f);
  return BitCast<float>(sign | bits);
}

// Each of these rounds to nearest, ties to even.
static inline void Assign(float* to, float value) { *to = value; }
static inline void Assign(BFloat16* to, float value) {
  const uint32_t bits = BitCast<uint32_t>(value);
  to->bits = value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}
static inline void Assign(Float16* to, float value) {
  const uint32_t sign = BitCast<uint32_t>(value) >> 16 & 0x8000;
  const uint32_t magnitude = BitCast<uint32_t>(value) & 0x7FFFFFFF;
  if (magnitude >= 143u << 23) {
    to->bits = sign | (value != value ? 0x7E00 : 0x7C00);
  } else if (magnitude < 113u << 23) {
    // The last place of 0.5f is a subnormal half's, so the addition does the rounding.
    to->bits = sign | (BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5f) & 0x7FF);
  } else {
    to->bits = sign | (magnitude - (112u << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  }
}

// Calls `body` with `data` as a pointer to its element type.
template <class Body>
static inline auto WithType(kw_dtype dtype, void* data, const Body& body) {
  if (dtype == KW_FP16) return body(static_cast<Float16*>(data));
  if (dtype == KW_BF16) return body(static_cast<BFloat16*>(data));
  return body(static_cast<float*>(data));
}

}  // namespace kw

#endif  // KERNELS_RUNTIME_NUMBERS_H_
