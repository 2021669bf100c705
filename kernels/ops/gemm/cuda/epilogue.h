// What every GEMM kernel does to its sums while they are in registers.
#pragma once

#include <cmath>

#include "kernels/cuda/ptx.h"
#include "kernels/ops/gemm/cuda/instance.h"

namespace kw::cuda {

// The activation is chosen at run time, since an instance for each would take minutes to compile.
template <int kCount, class Values>
KW_DEVICE void Activate(kw_activation activation, Values& values) {
  if (activation == KW_RELU) {
    KW_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = values[i] < 0 ? 0 : values[i];
  } else if (activation == KW_GELU) {
    KW_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] *= 0.5f + 0.5f * erff(values[i] * float(M_SQRT1_2));
  } else if (activation != KW_IDENTITY) {
    // Both are x * sigmoid(a x + b x^3).
    const float a = activation == KW_SILU ? 1 : 2 * M_2_SQRTPI * M_SQRT1_2;
    const float b = activation == KW_SILU ? 0 : 0.044715f * a;
    KW_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const float x = values[i], gate = x * (a + (b ? b * x * x : 0));
      values[i] = x * ptx::Reciprocal(1 + ptx::Exp2(gate * float(-M_LOG2E)));
    }
  }
}

// For our own kernels: finishes and stores the neighbours in a row of C that lie inside it.
template <kw_dtype kDtype, int kCount>
KW_DEVICE void StoreSums(const GemmParams& p, int row, int column, float (&sums)[kCount]) {
  if (row >= p.m) return;
  const auto load = [](const void* values, int64_t index) {
    if constexpr (kDtype == KW_FP32) {
      return static_cast<const float*>(values)[index];
    } else {
      return ptx::Widen<kDtype>(static_cast<const uint16_t*>(values)[index]);
    }
  };
  const int64_t first = row * p.c_stride + column;
  KW_UNROLL
  for (int i = 0; i < kCount; ++i) {
    sums[i] *= p.alpha;
    if (column + i < p.n && p.beta != 0) sums[i] += p.beta * load(p.c, first + i);
    if (column + i < p.n && p.bias) sums[i] += load(p.bias, column + i);
  }
  Activate<kCount>(p.activation, sums);
  KW_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (column + i >= p.n) break;
    if constexpr (kDtype == KW_FP32) {
      static_cast<float*>(p.c)[first + i] = sums[i];
    } else {
      static_cast<uint16_t*>(p.c)[first + i] = uint16_t(ptx::Pack<kDtype>(sums[i], 0));
    }
  }
}

template <class Kernel>
GemmInstance OwnInstance(kw_dtype dtype, Layout a, Layout b, int m, int n, int alignment) {
  const Entry<GemmParams> entry = KernelEntry<Kernel, GemmParams>();
  return {Architecture::kSm80, dtype, a, b, m, n, alignment, 1, entry, nullptr};
}

}  // namespace kw::cuda
