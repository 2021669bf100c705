// Finishes a row of a register tile. Included by generated tiles, for their instruction set.
#ifndef KERNELS_GEMM_CPU_EPILOGUE_H_
#define KERNELS_GEMM_CPU_EPILOGUE_H_

#include "kernels/backends/cpu/functions.h"
#include "kernels/gemm/cpu/tiles.h"

namespace kw::cpu::KW_ISA {

[[maybe_unused]] static __attribute__((noinline)) Vec Smooth(Vec x, kw_activation activation) {
  if (activation == KW_GELU) return x * NormalCdf(x);
  if (activation == KW_SILU) return x * Sigmoid(x);
  // (1 + tanh(y)) / 2 is sigmoid(2y).
  return x * Sigmoid(x * Polynomial(x * x, 1.59576912f * 0.044715f, 1.59576912f));
}

KW_INLINE Vec AsFloats(Vec sums, const Epilogue&, int64_t) { return sums; }
KW_INLINE Vec AsFloats(Ints sums, const Epilogue& epilogue, int64_t row) {
  return __builtin_convertvector((Ints)((Words)sums - uint32_t(epilogue.row_offsets[row])), Vec);
}

// The sums arrive in registers, and reach memory only as results. One copy of this serves every
// row of every tile of its width.
template <class... Sums>
static __attribute__((noinline)) void Finish(const Epilogue& epilogue, int64_t row, int64_t column,
                                             Sums... sums) {
  constexpr int kVectors = sizeof...(Sums), kLast = kVectors - 1;
  const float row_scale = epilogue.row_scales[row];
  Vec values[] = {AsFloats(sums, epilogue, row) * row_scale...};
  const auto each = [&](const auto& change) __attribute__((always_inline)) {
#pragma GCC unroll 32
    for (int v = 0; v < kVectors; ++v) values[v] = change(values[v], v * kLanes);
  };
  if (const float* scales = epilogue.column_scales) {
    each([&](Vec x, int at) { return x * Load(scales + column + at); });
  }
  if (const float* bias = epilogue.bias) {
    each([&](Vec x, int at) { return x + Load(bias + column + at); });
  }
  if (epilogue.activation == KW_RELU) {
    each([](Vec x, int) { return Max(Vec{}, x); });
  } else if (epilogue.activation != KW_IDENTITY) {
    each([&](Vec x, int) { return Smooth(x, epilogue.activation); });
  }
  const int64_t last = epilogue.columns - column - kLast * kLanes;
  const auto store = [&](auto* out) __attribute__((always_inline)) {
    out += row * epilogue.out.row_stride + column;
    if (const float beta = epilogue.beta; __builtin_expect(beta != 0, false)) {
      each([&](Vec x, int at) {
        return x + beta * LoadPart(out + at, Min(kLanes, epilogue.columns - column - at));
      });
    }
#pragma GCC unroll 32
    for (int v = 0; v < kLast; ++v) Store(out + v * kLanes, values[v]);
    if (__builtin_expect(last >= kLanes, true)) return Store(out + kLast * kLanes, values[kLast]);
    StorePart(out + kLast * kLanes, last, values[kLast]);
  };
  WithFloat(epilogue.out.dtype, epilogue.out.data, store);
}

}  // namespace kw::cpu::KW_ISA

#endif  // KERNELS_GEMM_CPU_EPILOGUE_H_
