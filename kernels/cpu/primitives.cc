// The functions of an Isa. Compiled once for each instruction set.
#include <type_traits>

#include "kernels/cpu/packing.h"
#include "kernels/cpu/steps.h"

namespace kw::cpu::KW_ISA {
namespace {

template <class Source>
Source RowsOf(const kw_matrix& matrix, int64_t depth, int64_t ahead) {
  return {{static_cast<decltype(Source::data)>(matrix.data), matrix.row_stride,
           matrix.column_stride, depth, ahead}};
}

template <class Source>
Source ColumnsOf(const kw_matrix& matrix, int64_t depth, int64_t ahead) {
  return RowsOf<Source>({matrix.data, matrix.dtype, matrix.column_stride, matrix.row_stride}, depth,
                        ahead);
}

void PackFloatRows(const kw_matrix& from, int64_t rows, int64_t depth, Word* to, int64_t ld,
                   int64_t ahead) {
  WithFloat(from.dtype, from.data, [&](auto* data) {
    PackRows(RowsOf<Floats<std::decay_t<decltype(*data)>>>(from, depth, ahead), rows, to, ld);
  });
}

// Each word of four int8 becomes two of int16 pairs. Backwards, so that it can be done in place.
[[maybe_unused]] void SplitBytes(Word* row, int64_t steps) {
  using Shorts = int16_t __attribute__((vector_size(sizeof(Ints))));
  using Unsigned = uint16_t __attribute__((vector_size(sizeof(Ints))));
  for (int64_t step = RoundUp(steps, kLanes); (step -= kLanes) >= 0;) {
    const Unsigned bytes = Read<Unsigned>(row + step);
    Vec low, high;
    Zip((Vec)((Shorts)(bytes << 8) >> 8), (Vec)((Shorts)bytes >> 8), low, high);
    Store(row + 2 * step, low);
    Store(row + 2 * step + kLanes, high);
  }
}

template <class S>
void PackA(const kw_matrix& from, int64_t rows, int64_t depth, Word* to, int64_t ld,
           int64_t ahead) {
  if constexpr (S::kDtype == KW_INT8) {
    PackRows(RowsOf<Narrow<uint8_t>>(from, depth, ahead), rows, to, ld);
    for (int64_t row = 0; S::kPhases == 2 && row < rows; ++row) {
      SplitBytes(to + row * ld, CeilDiv(depth, 4));
    }
  } else if constexpr (S::kDtype == KW_BF16 && S::kPhases == 1) {
    PackRows(RowsOf<Narrow<uint16_t>>(from, depth, ahead), rows, to, ld);
  } else {
    PackFloatRows(from, rows, depth, to, ld, ahead);
    for (int64_t row = 0; depth % S::kPhases && row < rows; ++row) to[row * ld + depth] = 0;
  }
}

template <class S>
void PackB(const kw_matrix& from, int64_t depth, int64_t columns, void* to, int64_t width,
           int64_t ahead) {
  Word* const words = static_cast<Word*>(to);
  if constexpr (S::kDtype == KW_INT8) {
    PackPanels(ColumnsOf<Narrow<uint8_t, 0x80808080>>(from, depth, ahead), columns, words, width);
  } else if constexpr (S::kDtype == KW_BF16) {
    PackPanels(ColumnsOf<Narrow<uint16_t>>(from, depth, ahead), columns, words, width);
  } else if constexpr (S::kDtype == KW_FP16) {
    PackPanels(ColumnsOf<Floats<Float16>>(from, depth, ahead), columns, static_cast<Float16*>(to),
               width);
  } else {
    WithFloat(from.dtype, from.data, [&](auto* data) {
      using Source = Floats<std::decay_t<decltype(*data)>>;
      PackPanels(ColumnsOf<Source>(from, depth, ahead), columns, words, width);
    });
  }
}

template <class S>
double Spin(int64_t rounds) {
  constexpr int kChains = kLanes == 16 ? 24 : 12;
  using Sums = typename S::Sums;
  volatile int32_t unknown = 0;
  Sums sums[kChains];
#pragma GCC unroll 24
  for (Sums& chain : sums) chain = (Sums)(Ints{} + unknown);
  Sums operand = (Sums)(Ints{} + unknown);
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (Sums& chain : sums)
      chain = S::MultiplyAdd(operand, S::kPhases == 1 ? operand : chain, chain);
  }
#pragma GCC unroll 24
  for (const Sums& chain : sums) unknown = ((Ints)chain)[0];
  return 2.0 * rounds * kChains * kLanes * ValuesPerStep(S::kDtype) / S::kPhases;
}

template <class S>
constexpr Steps kSteps = {
    S::kDtype, S::kPhases, S::kOffset, S::kPhases == 1 && S::kDtype != KW_FP16,
    PackA<S>,  PackB<S>,   Spin<S>};

void StoreBlock(const float* from, int64_t ld, int64_t rows, int64_t columns, float alpha,
                float beta, const kw_matrix& to) {
  const int64_t row_stride = to.row_stride, step = to.column_stride;
  WithFloat(to.dtype, to.data, [=](auto* data) {
    for (int64_t row = 0; row < rows; ++row) {
      const float* const values = from + row * ld;
      auto* const out = data + row * row_stride;
      int64_t column = 0;
      for (; step == 1 && column + kLanes <= columns; column += kLanes) {
        const Vec scaled = Load(values + column) * alpha;
        Store(out + column, beta == 0 ? scaled : scaled + Load(out + column) * beta);
      }
      for (; column < columns; ++column) {
        const float scaled = values[column] * alpha;
        Assign(out + column * step,
               beta == 0 ? scaled : scaled + ToFloat(out[column * step]) * beta);
      }
    }
  });
}

int32_t SumBytes(const int8_t* from, int64_t count, int64_t stride) {
  Ints sums = {};
  int64_t done = 0;
  for (; stride == 1 && done + int64_t{sizeof sums} <= count; done += sizeof sums) {
    const Words bytes = Read<Words>(from + done) ^ 0x80808080;
    const Words pairs = (bytes & 0x00FF00FF) + (bytes >> 8 & 0x00FF00FF);
    sums += (Ints)((pairs & 0xFFFF) + (pairs >> 16));
  }
  int32_t sum = -kInt8Offset * done;
  for (int lane = 0; lane < kLanes; ++lane) sum += sums[lane];
  for (; done < count; ++done) sum += from[done * stride];
  return sum;
}

}  // namespace

extern const Isa kIsa = {
#if defined(KW_SIMDE)
    0,
#else
    KW_NEEDS,
#endif
    kLanes,
    &kSteps<Fp32Steps>,
#if defined(KW_OFFERS_fp16)
    &kSteps<Fp16Steps>,
#else
    nullptr,
#endif
#if defined(KW_OFFERS_bf16)
    &kSteps<Bf16Steps>,
#else
    nullptr,
#endif
#if defined(KW_OFFERS_int8)
    &kSteps<Int8Steps>,
#else
    nullptr,
#endif
    StoreBlock,
    SumBytes};

}  // namespace kw::cpu::KW_ISA
