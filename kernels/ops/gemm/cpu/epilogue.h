// Finishes a register tile. Included by generated tiles, for their instruction set.
#pragma once

#include <type_traits>

#include "kernels/cpu/functions.h"
#include "kernels/ops/gemm/cpu/tiles.h"

namespace kw::cpu::KW_ISA {

[[maybe_unused]] static __attribute__((noinline)) Vec Smooth(Vec x, kw_activation activation) {
  return activation == KW_GELU ? Gelu(x) : activation == KW_SILU ? Silu(x) : GeluTanh(x);
}

KW_INLINE Vec AsFloats(Vec sums, const Epilogue&, int64_t) { return sums; }
KW_INLINE Vec AsFloats(Ints sums, const Epilogue& epilogue, int64_t row) {
  return __builtin_convertvector((Ints)((Words)sums - uint32_t(epilogue.row_offsets[row])), Vec);
}

// Rows of kVectors each, from sums to results. With kPlain, the last vector is whole, beta is 0 and
// the activation is not smooth: then no call is made, and the tile stays in registers throughout.
template <int kVectors, bool kPlain, class... Sums>
KW_INLINE void FinishRows(const Epilogue& epilogue, int64_t row, int64_t column, Sums... sums) {
  constexpr int kCount = sizeof...(Sums);
  const std::common_type_t<Sums...> given[] = {sums...};
  Vec values[kCount] = {};
  // Pinned after each stage, so that every variant rounds at the same places.
  const auto each = [&](const auto& change) KW_LAMBDA {
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) {
      values[i] = InRegister(change(i, row + i / kVectors, column + i % kVectors * kLanes));
    }
  };
#define KW_EACH(value)                                                    \
  each([&](int i, [[maybe_unused]] int64_t r, [[maybe_unused]] int64_t c) \
           KW_LAMBDA { return value; })
  KW_EACH(AsFloats(given[i], epilogue, r) * epilogue.row_scales[r]);
  if (epilogue.column_scales) KW_EACH(values[i] * Load(epilogue.column_scales + c));
  if (epilogue.bias) KW_EACH(values[i] + Load(epilogue.bias + c));
  if (epilogue.activation == KW_RELU) {
    KW_EACH(Max(Vec{}, values[i]));
  } else if (!kPlain && epilogue.activation != KW_IDENTITY) {
    KW_EACH(Smooth(values[i], epilogue.activation));
  }
  const int64_t ld = epilogue.out.row_stride, columns = epilogue.columns;
  WithFloat(epilogue.out.dtype, epilogue.out.data, [&](auto* out) KW_LAMBDA {
    if (!kPlain && epilogue.beta != 0) {
      KW_EACH(values[i] + epilogue.beta * LoadPart(out + r * ld + c, Min(kLanes, columns - c)));
    }
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) {
      const int64_t at = column + i % kVectors * kLanes;
      auto* const to = out + (row + i / kVectors) * ld + at;
      const bool whole = kPlain || i % kVectors < kVectors - 1 || columns - at >= kLanes;
      whole ? Store(to, values[i]) : StorePart(to, columns - at, values[i]);
    }
  });
#undef KW_EACH
}

KW_INLINE bool IsPlain(const Epilogue& epilogue, int64_t end_column) {
  return end_column <= epilogue.columns && epilogue.beta == 0 && epilogue.activation <= KW_RELU;
}

// The general case. One copy of it serves every row of every tile of its width.
template <class... Sums>
static __attribute__((noinline)) void FinishRow(const Epilogue& epilogue, int64_t row,
                                                int64_t column, Sums... sums) {
  FinishRows<sizeof...(Sums), false>(epilogue, row, column, sums...);
}

}  // namespace kw::cpu::KW_ISA
