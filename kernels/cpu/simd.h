// Vector operations for the instruction set that KW_ISA names. All have internal linkage, so no
// code built with one set's flags can be shared with another's.
#pragma once

#include <type_traits>

#include "kernels/cpu/isa.h"

#if defined(KW_SIMDE)
#include "kernels/cpu/simde.h"
#elif defined(KW_VECTORS_AVX512) || defined(KW_VECTORS_AVX2)
#include <immintrin.h>
#elif defined(KW_VECTORS_NEON)
#include <arm_neon.h>
#endif

#define KW_INLINE static inline __attribute__((always_inline))

namespace kw::cpu::KW_ISA {

constexpr int kLanes = KW_LANES;

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Words = uint32_t __attribute__((vector_size(4 * kLanes)));
using Halves = uint16_t __attribute__((vector_size(2 * kLanes)));
using Bytes = uint8_t __attribute__((vector_size(kLanes)));

template <class Vector>
KW_INLINE Vector Read(const void* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}
template <class Vector>
KW_INLINE void Write(void* to, Vector value) {
  __builtin_memcpy(to, &value, sizeof value);
}

KW_INLINE Vec Broadcast(float value) { return value - Vec{}; }
KW_INLINE Ints BroadcastWord(const void* from) { return Read<int32_t>(from) - Ints{}; }

KW_INLINE Ints LaneNumbers() {
  constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Read<Ints>(kNumbers);
}

// Each set supplies: Fma(a, b, c) = a * b + c; Max(a, b), which is NaN if b is; the two halves of
// a and b interleaved; a sum over lanes; and the 16-bit formats.
#if defined(KW_VECTORS_AVX512)

KW_INLINE Vec Fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
KW_INLINE Vec Max(Vec a, Vec b) { return _mm512_max_ps(a, b); }
KW_INLINE void Zip(Vec a, Vec b, Vec& low, Vec& high) {
  const Ints order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  low = _mm512_permutex2var_ps(a, (__m512i)order, b);
  high = _mm512_permutex2var_ps(a, (__m512i)(order + 8), b);
}
KW_INLINE float Sum(Vec value) { return _mm512_reduce_add_ps(value); }
KW_INLINE Words Widen(Halves value) { return (Words)_mm512_cvtepu16_epi32((__m256i)value); }
KW_INLINE Vec Load(const Float16* from) { return _mm512_cvtph_ps(Read<__m256i>(from)); }
KW_INLINE void Store(Float16* to, Vec value) { Write(to, _mm512_cvtps_ph(value, 0)); }

#elif defined(KW_VECTORS_AVX2)

KW_INLINE Vec Fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
KW_INLINE Vec Max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
KW_INLINE void Zip(Vec a, Vec b, Vec& low, Vec& high) {
  const Vec even = _mm256_unpacklo_ps(a, b), odd = _mm256_unpackhi_ps(a, b);
  low = _mm256_permute2f128_ps(even, odd, 0x20);
  high = _mm256_permute2f128_ps(even, odd, 0x31);
}
KW_INLINE float Sum(Vec value) {
  __m128 half = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
  half += _mm_movehl_ps(half, half);
  return half[0] + half[1];
}
KW_INLINE Words Widen(Halves value) { return (Words)_mm256_cvtepu16_epi32((__m128i)value); }
KW_INLINE Vec Load(const Float16* from) { return _mm256_cvtph_ps(Read<__m128i>(from)); }
KW_INLINE void Store(Float16* to, Vec value) { Write(to, _mm256_cvtps_ph(value, 0)); }

#elif defined(KW_VECTORS_NEON)

KW_INLINE Vec Fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
KW_INLINE Vec Max(Vec a, Vec b) { return vmaxq_f32(a, b); }
KW_INLINE void Zip(Vec a, Vec b, Vec& low, Vec& high) {
  low = vzip1q_f32(a, b);
  high = vzip2q_f32(a, b);
}
KW_INLINE float Sum(Vec value) { return vaddvq_f32(value); }
KW_INLINE Words Widen(Halves value) { return vmovl_u16(value); }
KW_INLINE Vec Load(const Float16* from) { return vcvt_f32_f16(Read<float16x4_t>(from)); }
KW_INLINE void Store(Float16* to, Vec value) { Write(to, vcvt_f16_f32(value)); }

#else

KW_INLINE Vec Fma(Vec a, Vec b, Vec c) { return a * b + c; }
KW_INLINE Vec Max(Vec a, Vec b) { return a > b ? a : b; }
KW_INLINE void Zip(Vec a, Vec b, Vec& low, Vec& high) {
  low = Vec{a[0], b[0], a[1], b[1]};
  high = Vec{a[2], b[2], a[3], b[3]};
}
KW_INLINE float Sum(Vec value) { return (value[0] + value[2]) + (value[1] + value[3]); }
KW_INLINE Words Widen(Halves value) { return __builtin_convertvector(value, Words); }
static inline Vec Load(const Float16* from) {
  return Vec{ToFloat(from[0]), ToFloat(from[1]), ToFloat(from[2]), ToFloat(from[3])};
}
static inline void Store(Float16* to, Vec value) {
  for (int lane = 0; lane < kLanes; ++lane) Assign(to + lane, value[lane]);
}

#endif

KW_INLINE Vec Load(const float* from) { return Read<Vec>(from); }
KW_INLINE Vec Load(const BFloat16* from) { return (Vec)(Widen(Read<Halves>(from)) << 16); }

KW_INLINE void Store(float* to, Vec value) { Write(to, value); }

// Pairs(a, b) has in each lane a and then b, as bf16.
#if defined(KW_HAS_avx512bf16) && !defined(KW_SIMDE)
KW_INLINE void Store(BFloat16* to, Vec value) { Write(to, _mm512_cvtneps_pbh(value)); }
KW_INLINE Vec Pairs(Vec a, Vec b) {
  const Ints order = LaneNumbers() * 0x10001 + 0x100000;
  return (Vec)_mm512_permutexvar_epi16((__m512i)order, (__m512i)_mm512_cvtne2ps_pbh(b, a));
}
#else
KW_INLINE Words RoundedToBf16(Vec value) {
  const Words bits = (Words)value;
  return value == value ? (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 : Words{} + 0x7FC0;
}
KW_INLINE void Store(BFloat16* to, Vec value) {
  Write(to, __builtin_convertvector(RoundedToBf16(value), Halves));
}
KW_INLINE Vec Pairs(Vec a, Vec b) { return (Vec)(RoundedToBf16(a) | RoundedToBf16(b) << 16); }
#endif

// The first `count` lanes. The others are loaded as 0, and their memory is not touched.
template <class Element>
static inline Vec LoadPart(const Element* from, int64_t count) {
  Element part[kLanes] = {};
  __builtin_memcpy(part, from, count * sizeof(Element));
  return Load(part);
}
template <class Element>
static inline void StorePart(Element* to, int64_t count, Vec value) {
  Element part[kLanes];
  Store(part, value);
  __builtin_memcpy(to, part, count * sizeof(Element));
}
#if defined(KW_VECTORS_AVX512) && !defined(KW_SIMDE)
KW_INLINE Vec LoadPart(const float* from, int64_t count) {
  return _mm512_maskz_loadu_ps((1 << count) - 1, from);
}
KW_INLINE void StorePart(float* to, int64_t count, Vec value) {
  _mm512_mask_storeu_ps(to, (1 << count) - 1, value);
}
#elif defined(KW_VECTORS_AVX2) && !defined(KW_SIMDE)
KW_INLINE Vec LoadPart(const float* from, int64_t count) {
  return _mm256_maskload_ps(from, (__m256i)(LaneNumbers() < int32_t(count)));
}
KW_INLINE void StorePart(float* to, int64_t count, Vec value) {
  _mm256_maskstore_ps(to, (__m256i)(LaneNumbers() < int32_t(count)), value);
}
#endif

KW_INLINE void Blend(float* to, Vec value, Vec alpha, Vec beta) {
  Store(to, Fma(value, alpha, Load(to) * beta));
}

// Stops the compiler from loading a value again for each of its uses.
template <class Vector>
KW_INLINE Vector InRegister(Vector value) {
#if defined(__x86_64__) && !defined(KW_SIMDE)
  __asm__("" : "+v"(value));
#endif
  return value;
}

// Calls body(0) to body(kCount - 1). Unlike a pragma, this makes the indices constants early enough
// for the compiler to keep an array of vectors in registers.
template <int kCount, int kIndex = 0, class Body>
KW_INLINE void Unrolled(const Body& body) {
  if constexpr (kIndex < kCount) {
    body(std::integral_constant<int, kIndex>{});
    Unrolled<kCount, kIndex + 1>(body);
  }
}
#define KW_LAMBDA __attribute__((always_inline))

// Hides how a pointer or an offset was made, so that the compiler keeps the addressing as written.
template <class Value>
KW_INLINE Value Opaque(Value value) {
  __asm__("" : "+r"(value));
  return value;
}

// The address may lie outside any object, so it is computed as a number.
KW_INLINE void PrefetchToL2(const void* base, int64_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes), 0,
                     2);
}
KW_INLINE void PrefetchToL1(const void* base, int64_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes));
}
template <int Size>
KW_INLINE void PrefetchRowToL2(const void* row) {
#pragma GCC unroll 16
  for (int offset = 0; offset < Size; offset += kCacheLine) PrefetchToL2(row, offset);
}
template <int Vectors>
KW_INLINE void PrefetchRow(const float* row) {
  PrefetchRowToL2<Vectors * sizeof(Vec)>(row);
  PrefetchToL2(row, Vectors * sizeof(Vec) - 1);
}

}  // namespace kw::cpu::KW_ISA
