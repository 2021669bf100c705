#pragma once

#include "kernels/cpu/author.h"

template <class Element, class Angle>
KW_INLINE void TurnHalves(const Element* x, const Angle* cos, const Angle* sin, Element* out,
                          int64_t pairs) {
  ForVectors(pairs, [=](int64_t at, int64_t count) KW_LAMBDA {
    const Vec a = Load(x + at, count), b = Load(x + pairs + at, count);
    const Vec c = Load(cos + at, count), s = Load(sin + at, count);
    Store(out + at, count, Fma(a, c, -b * s));
    Store(out + pairs + at, count, Fma(b, c, a * s));
  });
}

template <class Element, class Angle>
KW_INLINE void TurnNeighbours(const Element* x, const Angle* cos, const Angle* sin, Element* out,
                              int64_t pairs) {
  const auto turn = [=](int64_t at, int64_t count, Vec c, Vec s) KW_LAMBDA {
    const Vec value = Load(x + at, count);
    Store(out + at, count, Fma(value, c, __builtin_shuffle(value, LaneNumbers() ^ 1) * s));
  };
  ForVectors(pairs, [=](int64_t at, int64_t count) KW_LAMBDA {
    const Vec c = Load(cos + at, count), s = Load(sin + at, count);
    Vec low_c, high_c, low_s, high_s;
    Zip(c, c, low_c, high_c);
    Zip(-s, s, low_s, high_s);
    turn(2 * at, 2 * count, low_c, low_s);
    if (2 * count > kLanes) turn(2 * at + kLanes, 2 * count - kLanes, high_c, high_s);
  });
}

template <class Call>
void RotaryEmbedding(const Call& call, const Cpu& cpu) {
  // A head is short, so a task is a run of them.
  constexpr int64_t kRun = 64, kTokensAhead = 8;
  const int64_t runs = CeilDiv(call.tokens, kRun);
  cpu.For(call.stack * call.heads * runs, [&](int64_t task) {
    const Call own = call;  // No store can change a copy, so its fields stay in registers.
    const int64_t first = task % runs * kRun, head = task / runs % own.heads,
                  item = task / runs / own.heads;
    for (int64_t token = first; token < kw::Min(first + kRun, own.tokens); ++token) {
      const auto* x = own.x.row(item, head, token);
      const auto *cos = own.cos.row(item, token), *sin = own.sin.row(item, token);
      auto* const out = own.out.row(item, head, token);
      const int64_t ahead = kTokensAhead * own.x.strides[2] * sizeof *x;
      for (size_t at = 0; at < 2 * own.pairs * sizeof *x; at += kw::cpu::kCacheLine)
        PrefetchToL2(x, ahead + at);
      own.interleaved ? TurnNeighbours(x, cos, sin, out, own.pairs)
                      : TurnHalves(x, cos, sin, out, own.pairs);
    }
  });
}
