// The table of dtypes, and their values one at a time.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/kernelworks.h"
#include "kernels/runtime/numbers.h"

// Enumerator, value in the C ABI, element, name. A quantised weight counts as its bytes.
#define KW_DTYPES(ROW)                        \
  ROW(kFp32, KW_FP32, float, "fp32")          \
  ROW(kFp16, KW_FP16, Float16, "fp16")        \
  ROW(kBf16, KW_BF16, BFloat16, "bf16")       \
  ROW(kInt8, KW_INT8, int8_t, "int8")         \
  ROW(kInt32, KW_INT32, int32_t, "int32")     \
  ROW(kInt64, KW_INT64, int64_t, "int64")     \
  ROW(kUint16, KW_UINT16, uint16_t, "uint16") \
  ROW(kBool, KW_BOOL, bool, "bool")           \
  ROW(kQ4, KW_Q4, char, "q4")                 \
  ROW(kQ8, KW_Q8, char, "q8")

// The functions are static for the reason that numbers.h gives.
namespace kw {

struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// The switches over this have no default, so a new row is an error wherever it must be handled.
enum class Dtype : kw_dtype {
#define KW_ROW(enumerator, value, Element, name) enumerator = value,
  KW_DTYPES(KW_ROW)
#undef KW_ROW
};

// Null for a value that is not in the table.
static constexpr const char* NameOf(kw_dtype dtype) {
#define KW_ROW(enumerator, value, Element, name) \
  if (dtype == value) return name;
  KW_DTYPES(KW_ROW)
#undef KW_ROW
  return nullptr;
}

static constexpr int64_t SizeOf(kw_dtype dtype) {
#define KW_ROW(enumerator, value, Element, name) \
  if (dtype == value) return sizeof(Element);
  KW_DTYPES(KW_ROW)
#undef KW_ROW
  return 0;
}

// One bit for each dtype.
using DtypeSet = uint32_t;
static constexpr DtypeSet SetOf(kw_dtype dtype) { return DtypeSet{1} << dtype; }
constexpr DtypeSet kFloats = SetOf(KW_FP32) | SetOf(KW_FP16) | SetOf(KW_BF16);
constexpr DtypeSet kMultiplicands = kFloats | SetOf(KW_INT8);
constexpr DtypeSet kQuantized = SetOf(KW_Q4) | SetOf(KW_Q8);

// The type in which products of `operand` are summed.
static constexpr kw_dtype AccumulatorOf(kw_dtype operand) {
  switch (Dtype(operand)) {
    case Dtype::kFp32:
    case Dtype::kFp16:
    case Dtype::kBf16:
    case Dtype::kQ4:
    case Dtype::kQ8:
      return KW_FP32;
    case Dtype::kInt8:
    case Dtype::kInt32:
    case Dtype::kInt64:
    case Dtype::kUint16:
    case Dtype::kBool:
      break;
  }
  return KW_INT32;
}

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

// Calls `body` with `data` as a pointer to its floating element type. Validation lets no other
// dtype come here.
template <class Body>
static inline __attribute__((always_inline)) auto WithFloat(kw_dtype dtype, const void* data,
                                                            const Body& body) {
  void* const elements = const_cast<void*>(data);
  switch (Dtype(dtype)) {
    case Dtype::kFp32:
      return body(static_cast<float*>(elements));
    case Dtype::kFp16:
      return body(static_cast<Float16*>(elements));
    case Dtype::kBf16:
      return body(static_cast<BFloat16*>(elements));
    case Dtype::kInt8:
    case Dtype::kInt32:
    case Dtype::kInt64:
    case Dtype::kUint16:
    case Dtype::kBool:
    case Dtype::kQ4:
    case Dtype::kQ8:
      break;
  }
  __builtin_trap();
}

// Element `index` of an array of integers or booleans.
static inline int64_t IntegerAt(kw_dtype dtype, const void* data, int64_t index) {
  switch (Dtype(dtype)) {
    case Dtype::kInt8:
      return static_cast<const int8_t*>(data)[index];
    case Dtype::kInt32:
      return static_cast<const int32_t*>(data)[index];
    case Dtype::kInt64:
      return static_cast<const int64_t*>(data)[index];
    case Dtype::kUint16:
      return static_cast<const uint16_t*>(data)[index];
    case Dtype::kBool:
      return static_cast<const uint8_t*>(data)[index] != 0;
    case Dtype::kFp32:
    case Dtype::kFp16:
    case Dtype::kBf16:
    case Dtype::kQ4:
    case Dtype::kQ8:
      break;
  }
  __builtin_trap();
}

}  // namespace kw
