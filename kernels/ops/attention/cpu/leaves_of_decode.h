// The two products of decoding. Each takes K or V straight into registers, and so reads
// memory at an even rate. Part of leaves.cc.
#pragma once

#include "kernels/cpu/packing.h"
#include "kernels/cpu/steps.h"
#include "kernels/ops/attention/cpu/leaves.h"

namespace kw::cpu::KW_ISA {
namespace {

// Whether this set's attention multiplies pairs of bf16.
constexpr bool kPairs = Bf16Steps::kPhases == 1;
using S = std::conditional_t<kPairs, Bf16Steps, Fp32Steps>;

constexpr int kMostRows = 4, kMostVectors = kLanes == 16 ? 4 : 2;

// Lane i of the result is the sum of vector i.
template <int kHalf = kLanes / 2>
KW_INLINE Vec SumEach(Vec (&vectors)[kLanes]) {
  Unrolled<kHalf>([&](auto i) KW_LAMBDA {
    Vec low, high;
    Zip(vectors[i], vectors[i + kHalf], low, high);
    vectors[i] = low + high;
  });
  if constexpr (kHalf > 1) return SumEach<kHalf / 2>(vectors);
  return vectors[0];
}

template <class Source>
KW_INLINE void MoveTo(const Stretch* stretch, int64_t lead, int64_t column, Source& source) {
  source.data = static_cast<decltype(source.data)>(stretch->data) + column;
  source.ahead = intptr_t(stretch[lead].data) - intptr_t(stretch->data);
  // The first lines of a page wait for its address to be translated, and would hold up the rest.
  if (column == 0) PrefetchRowToL2<4 * kCacheLine>(stretch[2 * lead].data);
}

// As many dot products at once as there are lanes. Summing them together puts the keys across the
// lanes, which costs less than transposing K would.
template <int kRows, class Source>
void ScoreTile(const KeyRows rows, int64_t size, const Word* q, int64_t ldq, float* scores,
               int64_t ld, float scale) {
  constexpr int kKeys = kLanes / (kRows == 3 ? 4 : kRows);
  Source k = {{nullptr, rows.row_stride, 1, size, 0, true}};
  const int64_t steps = size / Source::kValues, rest = steps % kLanes;
  const Stretch* stretch = rows.first;
  // One loop, as pages are too short to pay for setting up another.
  for (int64_t left = 0; left > 0 || stretch != rows.end; left -= kKeys, scores += kKeys) {
    if (left > 0) {
      k.data += kKeys * k.line_stride;
    } else {
      MoveTo(stretch, rows.lead, 0, k);
      scores += left;
      left = stretch++->count;
    }
    Vec sums[kLanes];
    Unrolled<kLanes>([&](auto i) KW_LAMBDA { sums[i] = Vec{}; });
    const auto add = [&](int64_t step, const auto& masked) KW_LAMBDA {
      Vec queries[kRows];
      Unrolled<kRows>([&](auto row)
                          KW_LAMBDA { queries[row] = masked(Load(q + row * ldq + step)); });
      Source line = k;
      Unrolled<kKeys>([&](auto key) KW_LAMBDA {
        const Vec words = InRegister(masked(line.Along(0, step)));
        Unrolled<kRows>([&](auto row) KW_LAMBDA {
          sums[row * kKeys + key] = S::MultiplyAdd(queries[row], words, sums[row * kKeys + key]);
        });
        line.data = Opaque(line.data + (key + 1 < left ? k.line_stride : 0));  // The last repeats.
      });
    };
    for (int64_t step = 0; step < steps - rest; step += kLanes) add(step, [](Vec x) { return x; });
    if (rest) {
      add(steps - kLanes,
          [&](Vec x) { return LaneNumbers() < int32_t(kLanes - rest) ? Vec{} : x; });
    }
    float all[kLanes];
    Store(all, SumEach(sums) * scale);
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      __builtin_memcpy(scores + row * ld, all + row * kKeys, sizeof(float[kKeys]));
    }
  }
}

template <int kRows, int kVectors, class Source>
void WeighTile(const KeyRows rows, int64_t column, const Word* weights, int64_t lda, float* out,
               int64_t ld) {
  Vec sums[kRows * kVectors];
  const auto place = [=](int i) { return out + i / kVectors * ld + i % kVectors * kLanes; };
  Unrolled<kRows * kVectors>([&](auto i) KW_LAMBDA { sums[i] = Load(place(i)); });
  const auto add = [&](const Source& keys, const Word* step) KW_LAMBDA {
    Vec words[kVectors];
    Unrolled<kVectors / 2>(
        [&](auto i) KW_LAMBDA { keys.AcrossTwo(2 * i * kLanes, words[2 * i], words[2 * i + 1]); });
    if constexpr (kVectors % 2) words[kVectors - 1] = keys.Across((kVectors - 1) * kLanes, 0);
    Unrolled<kRows>([&](auto row) KW_LAMBDA {
      const Vec weight = S::A(step + row * lda);
      Unrolled<kVectors>([&](auto i) KW_LAMBDA {
        sums[row * kVectors + i] = S::MultiplyAdd(weight, words[i], sums[row * kVectors + i]);
      });
    });
  };
  Source v = {{nullptr, 1, rows.row_stride, 0, 0, true}};
  for (const Stretch* stretch = rows.first; stretch != rows.end; ++stretch) {
    MoveTo(stretch, rows.lead, column, v);
    for (const Word* const end = weights + stretch->count / Source::kValues; weights != end;
         ++weights) {
      add(v, weights);
      v.data = Opaque(v.data + Source::kValues * v.depth_stride);
    }
  }
  if (rows.end[-1].count % Source::kValues) {
    v.depth_stride = 0;  // An odd key pairs with itself, at a weight of 0.
    add(v, weights);
  }
  Unrolled<kRows * kVectors>([&](auto i) KW_LAMBDA { Store(place(i), sums[i]); });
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
    ScoreTile<rows, decltype(k)>(args.keys, args.size, args.a + row * args.lda, args.lda,
                                 args.c + row * args.ldc, args.ldc, scale);
  });
}

void WeighRows(const DecodeArgs& args) {
  ForEachRowTile(args, [&](auto rows, int64_t row, auto v) {
    for (int64_t column = 0; column < args.size; column += kMostVectors * kLanes) {
      WithCount<kMostVectors>((args.size - column) / kLanes, [&](auto vectors) {
        WeighTile<decltype(rows)::value, vectors, decltype(v)>(
            args.keys, column, args.a + row * args.lda, args.lda, args.c + row * args.ldc + column,
            args.ldc);
      });
    }
  });
}

}  // namespace
}  // namespace kw::cpu::KW_ISA
