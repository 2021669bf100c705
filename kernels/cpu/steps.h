// The steps of a tile, for each operand type: load a word of A, load a vector of B, multiply and
// add.
//
// B is in the layout of runtime/panels.h. A set with an instruction for the type takes a step at
// once. Another takes it in two phases, each with half of B's values and a word of A of its own.
#pragma once

#include "kernels/cpu/simd.h"

namespace kw::cpu::KW_ISA {
namespace {

KW_INLINE Vec Plus(Vec sums, const Word* more) { return sums + Load(more); }
KW_INLINE Ints Plus(Ints sums, const Word* more) { return (Ints)((Words)sums + Read<Words>(more)); }

struct Plain {
  using Sums = Vec;
  static constexpr int kPhases = 1, kOffset = 0;
  KW_INLINE Vec A(const void* word) { return Broadcast(Read<float>(word)); }
  KW_INLINE Vec B(const void* step, int /*phase*/) { return Read<Vec>(step); }
  KW_INLINE Vec MultiplyAdd(Vec a, Vec b, Vec sums) { return Fma(a, b, sums); }
};

struct Fp32Steps : Plain {
  static constexpr kw_dtype kDtype = KW_FP32;
};

struct Fp16Steps : Plain {
  static constexpr kw_dtype kDtype = KW_FP16;
  KW_INLINE Vec B(const void* step, int) { return Load(static_cast<const Float16*>(step)); }
};

struct Bf16Steps : Plain {
  static constexpr kw_dtype kDtype = KW_BF16;
#if defined(KW_HAS_avx512bf16)
  KW_INLINE Vec A(const void* word) { return (Vec)BroadcastWord(word); }
  KW_INLINE Vec MultiplyAdd(Vec a, Vec b, Vec sums) {
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
  }
#elif defined(KW_HAS_bf16)
  KW_INLINE Vec A(const void* word) { return (Vec)BroadcastWord(word); }
  KW_INLINE Vec MultiplyAdd(Vec a, Vec b, Vec sums) {
    return vbfdotq_f32(sums, vreinterpretq_bf16_f32(a), vreinterpretq_bf16_f32(b));
  }
#else
  static constexpr int kPhases = 2;
  KW_INLINE Vec B(const void* step, int phase) {
    const Words pairs = Read<Words>(step);
    return (Vec)(phase ? pairs & 0xFFFF0000 : pairs << 16);
  }
#endif
};

// Sums wrap, so they are exact once the offset is taken away again. No instruction here saturates.
struct Int8Steps {
  using Sums = Ints;
  static constexpr kw_dtype kDtype = KW_INT8;
  KW_INLINE Ints A(const void* word) { return BroadcastWord(word); }
#if defined(KW_HAS_avx512vnni)
  static constexpr int kPhases = 1, kOffset = kInt8Offset;
  KW_INLINE Ints B(const void* step, int) { return Read<Ints>(step); }
  KW_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sums) {
    return (Ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)b, (__m512i)a);
  }
#elif defined(KW_HAS_asimddp)
  static constexpr int kPhases = 1, kOffset = 0;
  KW_INLINE Ints B(const void* step, int) { return (Ints)(Read<Words>(step) ^ 0x80808080); }
  KW_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sums) {
    return vdotq_s32(sums, (int8x16_t)a, (int8x16_t)b);
  }
#else
  // As pairs of int16: the first and third value of a step, then the second and fourth.
  static constexpr int kPhases = 2, kOffset = kInt8Offset;
  KW_INLINE Ints B(const void* step, int phase) {
    using Shorts = uint16_t __attribute__((vector_size(sizeof(Ints))));
    const Shorts bytes = Read<Shorts>(step);
    return (Ints)(phase ? bytes >> 8 : bytes & 0xFF);
  }
  KW_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sums) {
#if defined(KW_VECTORS_AVX2)
    const Ints products = (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    const Ints products = ((Ints)((Words)a << 16) >> 16) * (b & 0xFFFF) + (a >> 16) * (b >> 16);
#endif
    // Pinned, or the compiler sums the products among themselves first, and runs out of registers.
    return InRegister((Ints)((Words)sums + (Words)products));
  }
#endif
};

}  // namespace
}  // namespace kw::cpu::KW_ISA
