// The steps of a tile for quantised weights: four codes of each column meet four values of x.
#pragma once

#include "kernels/cpu/steps.h"
#include "kernels/ops/linear/cpu/leaves.h"

namespace kw::cpu::KW_ISA {
namespace {

// A block's sums begin with Start(the sum of its values), and Total gives them as numbers.
template <int kBits>
struct CodeSteps {
  static constexpr int kBlockBytes = kPanelColumns * kBlock * kBits / 8;

  // Of the block's step number `step`, unsigned.
  KW_INLINE Ints Codes(const char* block, int step) {
    const Words words = Read<Words>(block + step * kBits / 8 * kCacheLine);
    return (Ints)(kBits == 8 ? words : words >> step % 2 * 4 & 0x0F0F0F0F);
  }
  KW_INLINE Ints Signed(Ints codes) { return (Ints)((Words)codes ^ 0x80808080); }

#if defined(KW_VECTORS_AVX2)
  // With 4 bits, all the products of a block add up in pairs of int16: 16 * 15 * 127 < 2^15. With
  // 8, two unsigned codes could saturate, so x takes the sign of each code, which then loses it.
  KW_INLINE int32_t Start(int32_t sum) { return kBits == 4 ? 0x10001u * uint16_t(-4 * sum) : 0; }
  KW_INLINE Ints B(const char* block, int step) {
    return kBits == 4 ? Codes(block, step) : Signed(Codes(block, step));
  }
  KW_INLINE Ints Widened(__m256i pairs) {
    return (Ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
  }
  KW_INLINE Ints MultiplyAdd(Ints x, Ints codes, Ints sums) {
    const __m256i a = (__m256i)x, b = (__m256i)codes;
    // Pinned, or the compiler sums the products among themselves first, and runs out of registers.
    if (kBits == 4)
      return InRegister((Ints)_mm256_add_epi16((__m256i)sums, _mm256_maddubs_epi16(b, a)));
    return InRegister(sums +
                      Widened(_mm256_maddubs_epi16(_mm256_abs_epi8(b), _mm256_sign_epi8(a, b))));
  }
  KW_INLINE Vec Total(Ints sums) {
    return __builtin_convertvector(kBits == 4 ? Widened((__m256i)sums) : sums, Vec);
  }
#else
#if defined(KW_HAS_asimddp)
  static constexpr bool kIsSigned = kBits == 8;
#else
  static constexpr bool kIsSigned = false;
#endif
  KW_INLINE int32_t Start(int32_t sum) { return kIsSigned ? 0 : -sum * (1 << (kBits - 1)); }
  KW_INLINE Ints B(const char* block, int step) {
    return kIsSigned ? Signed(Codes(block, step)) : Codes(block, step);
  }
  KW_INLINE Ints MultiplyAdd(Ints x, Ints codes, Ints sums) {
    if (Int8Steps::kPhases == 1) return InRegister(Int8Steps::MultiplyAdd(x, codes, sums));
    // No product of two bytes overflows int16.
    using Shorts = int16_t __attribute__((vector_size(sizeof(Ints))));
    using Unsigned = uint16_t __attribute__((vector_size(sizeof(Ints))));
    const Shorts even = ((Shorts)((Unsigned)x << 8) >> 8) * ((Shorts)codes & 0xFF);
    const Shorts odd = ((Shorts)x >> 8) * (Shorts)((Unsigned)codes >> 8);
    for (const Shorts pairs : {even, odd}) {
      sums += ((Ints)((Words)pairs << 16) >> 16) + ((Ints)pairs >> 16);
    }
    return sums;
  }
  KW_INLINE Vec Total(Ints sums) { return __builtin_convertvector(sums, Vec); }
#endif
};

using Q4Steps = CodeSteps<4>;
using Q8Steps = CodeSteps<8>;

// A vector of scales or zero points.
KW_INLINE Vec LoadOfWidth(const char* values, int bytes, int64_t index) {
  if (bytes == 4) return Read<Vec>(values + 4 * index);
  Float16 narrow[kLanes];
  __builtin_memcpy(narrow, values + 2 * index, sizeof narrow);
  return Load(narrow);
}

// The tile has taken the middle code for 0. This adds what it stands for.
[[maybe_unused]] __attribute__((noinline)) void AddZeroPoints(const QuantizedArgs& args, int rows,
                                                              int vectors) {
  const QuantizedHeader& header = *args.header;
  for (int64_t block = 0, group = args.group, left = args.blocks_left; block < args.blocks;
       ++block) {
    for (int column = 0; column < vectors * kLanes; column += kLanes) {
      const char* const panel = args.panel + column / kPanelColumns * args.layout->panel_bytes;
      const int64_t at = group * kPanelColumns + args.column + column % kPanelColumns;
      const Vec zero = LoadOfWidth(panel + args.layout->zero_points, header.zero_point_bytes, at);
      const Vec middle =
          LoadOfWidth(panel, header.scale_bytes, at) * (float(header.middle_code) - zero);
      for (int row = 0; row < rows; ++row) {
        float* const sums = args.sums + row * args.ld + column;
        Store(sums, Fma(middle, Broadcast(args.x[row * args.blocks + block].total), Load(sums)));
      }
    }
    if (--left == 0) ++group, left = header.group_size / kBlock;
  }
}

}  // namespace
}  // namespace kw::cpu::KW_ISA
