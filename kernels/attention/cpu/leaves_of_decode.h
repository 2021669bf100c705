// The two products of decoding. Each turns K or V into a tile's operands in registers, and so reads
// memory at an even rate. Part of leaves.cc.
#ifndef KERNELS_ATTENTION_CPU_LEAVES_OF_DECODE_H_
#define KERNELS_ATTENTION_CPU_LEAVES_OF_DECODE_H_

#include <type_traits>

#include "kernels/attention/cpu/leaves.h"
#include "kernels/backends/cpu/packing.h"
#include "kernels/backends/cpu/steps.h"

namespace kw::cpu::KW_ISA {
namespace {

// Whether this set's attention multiplies pairs of bf16.
constexpr bool kPairs = Bf16Steps::kPhases == 1;
using S = std::conditional_t<kPairs, Bf16Steps, Fp32Steps>;

constexpr int kMostRows = 4, kMostVectors = kLanes == 16 ? 4 : 2;

// A square of keys by steps is transposed, which puts the keys across the lanes.
template <int kRows, class Source>
void ScoreTile(Source k, int64_t keys, const Word* q, int64_t ldq, float* scores, int64_t ld,
               float scale) {
  k.depth_stride = 1;  // As a constant.
  // Several sums for each row, to hide the latency of a product.
  constexpr int kChains = kLanes < 16 ? 1 : kRows <= 2 ? 4 : 2;
  const int64_t steps = k.depth / Source::kValues;
  for (int64_t key = 0; key < keys; key += kLanes) {
    Vec sums[kRows * kChains] = {};
    const auto add = [&](int64_t step, int64_t done, auto line) __attribute__((always_inline)) {
      TransposeSquare([&](int i) { return k.Along(key + line(i), step); },
                      [&](int i, Vec words) __attribute__((always_inline)) {
                        if (i < done) return;
#pragma GCC unroll 4
                        for (int row = 0; row < kRows; ++row) {
                          Vec& sum = sums[row * kChains + i % kChains];
                          sum = S::MultiplyAdd(S::A(q + row * ldq + step + i), words, sum);
                        }
                      });
    };
    int64_t step = 0;
    for (; keys - key >= kLanes && step + kLanes <= steps; step += kLanes) {
      add(step, 0, [](int i) { return i; });
    }
    // At the edges the last key is repeated, and the last square overlaps the one before.
    for (; step < steps; step += kLanes) {
      const int64_t start = Min(step, steps - kLanes);
      add(start, step - start, [&](int i) { return Min(i, keys - key - 1); });
    }
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      Vec sum = sums[row * kChains];
#pragma GCC unroll 4
      for (int chain = 1; chain < kChains; ++chain) sum += sums[row * kChains + chain];
      Store(scores + row * ld + key, sum * scale);
    }
  }
}

template <int kRows, int kVectors, class Source>
void WeighTile(Source v, const Word* weights, int64_t lda, float* out, int64_t ld) {
  v.line_stride = 1;  // As a constant.
  Vec sums[kRows * kVectors];
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i)
    sums[i] = Load(out + i / kVectors * ld + i % kVectors * kLanes);
  for (int64_t left = v.depth; left > 0; left -= Source::kValues, ++weights) {
    if (left < Source::kValues)
      v.depth_stride = 0;  // An odd key pairs with itself, at a weight of 0.
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector) {
      const Vec words = InRegister(v.Across(vector * kLanes, 0));
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) {
        Vec& sum = sums[row * kVectors + vector];
        sum = S::MultiplyAdd(S::A(weights + row * lda), words, sum);
      }
    }
    v.data += Source::kValues * v.depth_stride;
  }
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i)
    Store(out + i / kVectors * ld + i % kVectors * kLanes, sums[i]);
}

// Calls body(count as a constant), for a count from 1 to kMost.
template <int kMost, class Body>
KW_INLINE void WithCount(int64_t count, const Body& body) {
  if constexpr (kMost > 1) {
    if (count < kMost) return WithCount<kMost - 1>(count, body);
  }
  body(std::integral_constant<int, kMost>{});
}

// Calls body(rows as a constant, first row, an empty source of the keys' type) for each tile of
// rows.
template <class Body>
KW_INLINE void ForEachRowTile(const DecodeArgs& args, const Body& body) {
  for (int64_t row = 0; row < args.rows; row += kMostRows) {
    WithCount<kMostRows>(args.rows - row, [&](auto rows) {
#if defined(KW_HAS_avx512bf16) || defined(KW_HAS_bf16)
      body(rows, row, Narrow<uint16_t>{});
#else
      WithFloat(args.keys.dtype, nullptr, [&](auto* data) {
        body(rows, row, Floats<std::remove_pointer_t<decltype(data)>>{});
      });
#endif
    });
  }
}

void ScoreRows(const DecodeArgs& args, float scale) {
  ForEachRowTile(args, [&](auto rows, int64_t row, auto k) {
    k = {{static_cast<decltype(k.data)>(args.keys.data), args.keys.row_stride, 1, args.size,
          args.ahead}};
    ScoreTile<rows>(k, args.count, args.a + row * args.lda, args.lda, args.c + row * args.ldc,
                    args.ldc, scale);
  });
}

void WeighRows(const DecodeArgs& args) {
  ForEachRowTile(args, [&](auto rows, int64_t row, auto v) {
    for (int64_t column = 0; column < args.size; column += kMostVectors * kLanes) {
      v = {{static_cast<decltype(v.data)>(args.keys.data) + column, 1, args.keys.row_stride,
            args.count, args.ahead}};
      WithCount<kMostVectors>((args.size - column) / kLanes, [&](auto vectors) {
        WeighTile<decltype(rows)::value, vectors>(v, args.a + row * args.lda, args.lda,
                                                  args.c + row * args.ldc + column, args.ldc);
      });
    }
  });
}

}  // namespace
}  // namespace kw::cpu::KW_ISA

#endif  // KERNELS_ATTENTION_CPU_LEAVES_OF_DECODE_H_
