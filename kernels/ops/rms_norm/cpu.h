#pragma once

#include <cmath>

#include "kernels/cpu/author.h"

// Of value(first, count), over the vectors of a row.
template <class Value>
KW_INLINE float SumOfSquares(int64_t width, const Value& value) {
  constexpr int kChains = 4;
  Vec sums[kChains] = {};
  int64_t first = 0;
  for (; first + kChains * kLanes <= width; first += kChains * kLanes) {
    Unrolled<kChains>([&](int chain) KW_LAMBDA {
      const Vec each = value(first + chain * kLanes, kLanes);
      sums[chain] = Fma(each, each, sums[chain]);
    });
  }
  for (; first < width; first += kLanes) {
    const Vec each = value(first, width - first);
    sums[0] = Fma(each, each, sums[0]);
  }
  return Sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

template <class Call>
void RmsNorm(const Call& call, const Cpu& cpu) {
  cpu.For(call.stack, [&](int64_t row) {
    const int64_t width = call.width;
    const auto* const x = call.x.row(row);
    const auto* const weight = call.weight.data;
    auto* const out = call.out.row(row);
    auto* const sum = call.sum ? call.sum.row(row) : out;
    float squares;
    if (call.residual) {
      const auto* const residual = call.residual.row(row);
      squares = SumOfSquares(width, [=](int64_t at, int64_t count) KW_LAMBDA {
        Store(sum + at, count, Load(x + at, count) + Load(residual + at, count));
        return Load(sum + at, count);
      });
    } else {
      if (call.sum) __builtin_memcpy(sum, x, width * sizeof *x);
      squares = SumOfSquares(
          width, [=](int64_t at, int64_t count) KW_LAMBDA { return Load(x + at, count); });
    }
    const float scale = 1 / std::sqrt(squares / width + float(call.eps));
    const auto* const from = call.residual ? sum : x;
    const auto* const other = call.residual ? call.residual.row(row) : x;
    const int64_t step = call.x.strides[0] * sizeof *x;
    ForVectors(width, [=](int64_t at, int64_t count) KW_LAMBDA {
      // This pass reads only the cache, so the next row can be on its way.
      PrefetchToL2(x + at, step), PrefetchToL2(other + at, step);
      Store(out + at, count, Load(from + at, count) * scale * Load(weight + at, count));
    });
  });
}
