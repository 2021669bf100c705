// Elementary functions on vectors.
#pragma once

#include "kernels/cpu/simd.h"

namespace kw::cpu::KW_ISA {

KW_INLINE Vec Abs(Vec x) { return (Vec)((Words)x & 0x7FFFFFFF); }

// The coefficients start with the highest power's.
template <class... Rest>
KW_INLINE Vec Polynomial(Vec x, float highest, Rest... rest) {
  Vec value = Broadcast(highest);
  ((value = Fma(value, x, Broadcast(rest))), ...);
  return value;
}

// e^x for x up to 88, to a relative 2e-7 near 0. Below e^-69 it is exactly 0, which spares the
// products that follow from subnormal numbers and gives a masked key no weight.
KW_INLINE Vec Exp(Vec x) {
  const Vec log2_e = Broadcast(1.44269504f), shifter = Broadcast(0x1.8p23f + 127);
  const Vec shifted = Fma(x, log2_e, shifter);
  const Vec power = Polynomial(Fma(x, log2_e, shifter - shifted), 1.32764717e-3f, 9.67554133e-3f,
                               5.55071327e-2f, 2.40221197e-1f, 6.93146967e-1f, 1.0f);
  return x < -69 ? Vec{} : power * (Vec)((Words)shifted << 23);
}

KW_INLINE Vec Sigmoid(Vec x) {
  const Vec small = Exp(-Abs(x));
  return (x < 0 ? small : Broadcast(1)) / (1 + small);
}

// Near 0 the quotient would lose its relative accuracy, so the Taylor series serves there.
KW_INLINE Vec Tanh(Vec x) {
  const Vec small = Exp(-2 * Abs(x)), far = (1 - small) / (1 + small);
  const Vec near = x * Polynomial(x * x, 62.0f / 2835, -17.0f / 315, 2.0f / 15, -1.0f / 3, 1.0f);
  return Abs(x) < 0.3f ? near : x < 0 ? -far : far;
}

// The normal distribution's, to 1e-7, from formula 7.1.26 of Abramowitz and Stegun.
KW_INLINE Vec NormalCdf(Vec x) {
  const Vec t = 1 / Fma(Abs(x), Broadcast(0.3275911f * 0.70710678f), Broadcast(1));
  const Vec tail =
      0.5f * t * Exp(-0.5f * x * x) *
      Polynomial(t, 1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f);
  return x < 0 ? tail : 1 - tail;
}

KW_INLINE Vec Silu(Vec x) { return x * Sigmoid(x); }
KW_INLINE Vec Gelu(Vec x) { return x * NormalCdf(x); }
// (1 + tanh(y)) / 2 is sigmoid(2y).
KW_INLINE Vec GeluTanh(Vec x) {
  return x * Sigmoid(x * Polynomial(x * x, 1.59576912f * 0.044715f, 1.59576912f));
}

}  // namespace kw::cpu::KW_ISA
