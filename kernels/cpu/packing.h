// Turns a strided matrix into the words that tiles read.
//
// A source has lines (rows of A, or columns of B) that run along K. It gives a vector of words
// either Along a line or Across lines, whichever is contiguous, and any One word, padded.
#pragma once

#include "kernels/cpu/simd.h"

namespace kw::cpu::KW_ISA {
namespace {

template <class Element, int kValuesPerWord>
struct Lines {
  static constexpr int kValues = kValuesPerWord;

  const Element* data;
  int64_t line_stride, depth_stride, depth, ahead;
  bool is_near = false;  // What lies `ahead` is needed so soon that it belongs in the L1 cache.

  const Element* At(int64_t line, int64_t k) const {
    return data + line * line_stride + k * depth_stride;
  }
  const Element* Fetch(int64_t line, int64_t k) const {
    is_near ? PrefetchToL1(At(line, k), ahead) : PrefetchToL2(At(line, k), ahead);
    return At(line, k);
  }
};

template <class Element>
struct Floats : Lines<Element, 1> {
  static constexpr uint32_t kPadding = 0;
  Vec Along(int64_t line, int64_t step) const { return Load(this->Fetch(line, step)); }
  Vec Across(int64_t line, int64_t step) const { return Load(this->Fetch(line, step)); }
  void AcrossTwo(int64_t line, Vec& first, Vec& second) const {
    first = Across(line, 0), second = Across(line + kLanes, 0);
  }
  float One(int64_t line, int64_t step) const { return ToFloat(*this->At(line, step)); }
};

// Narrow values side by side, unconverted but for the bits that kFlip turns.
template <class Bits, uint32_t kFlip = 0>
struct Narrow : Lines<Bits, 4 / sizeof(Bits)> {
  static constexpr uint32_t kPadding = kFlip;
  static constexpr int kValues = 4 / sizeof(Bits), kWidth = 8 * sizeof(Bits);

  Vec Along(int64_t line, int64_t step) const {
    return (Vec)(Read<Words>(this->Fetch(line, step * kValues)) ^ kFlip);
  }
  Vec Across(int64_t line, int64_t step) const {
    Words words = {};
#pragma GCC unroll 4
    for (int i = 0; i < kValues; ++i) {
      const Bits* const values = this->Fetch(line, step * kValues + i);
      if constexpr (kValues == 2) {
        words |= Widen(Read<Halves>(values)) << i * kWidth;
      } else {
        words |= Widen(__builtin_convertvector(Read<Bytes>(values), Halves)) << i * kWidth;
      }
    }
    return (Vec)(words ^ kFlip);
  }
  // Two vectors Across step 0, which for pairs takes half the instructions.
  void AcrossTwo(int64_t line, Vec& first, Vec& second) const {
    static_assert(kValues == 2 && kFlip == 0);
    using Shorts = uint16_t __attribute__((vector_size(sizeof(Vec))));
    const Shorts even = Read<Shorts>(this->Fetch(line, 0)),
                 odd = Read<Shorts>(this->Fetch(line, 1));
    const Shorts order = (Shorts)(LaneNumbers() * 0x10001 + (2 * kLanes << 16));
    first = (Vec)__builtin_shuffle(even, odd, order);
    second = (Vec)__builtin_shuffle(even, odd, order + kLanes);
  }
  float One(int64_t line, int64_t step) const {
    uint32_t word = 0;
    for (int i = 0; i < Min(kValues, this->depth - step * kValues); ++i) {
      word |= uint32_t{*this->At(line, step * kValues + i)} << i * kWidth;
    }
    return BitCast<float>(word ^ kFlip);
  }
};

// Zipping the first half of the vectors with the second, log2(kLanes) times, transposes them.
template <class Get, class Put>
KW_INLINE void TransposeSquare(const Get& get, const Put& put) {
  Vec vectors[kLanes], zipped[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) vectors[i] = get(i);
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(kLanes); ++round) {
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      Zip(vectors[i], vectors[i + kLanes / 2], zipped[2 * i], zipped[2 * i + 1]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) vectors[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) put(i, vectors[i]);
}

// Covers at least kLanes items with vectors. The last steps back to overlap the one before.
template <class Body>
KW_INLINE void ForEachVector(int64_t count, const Body& body) {
  for (int64_t first = 0; first < count; first += kLanes) body(Min(first, count - kLanes));
}

// to[line * ld + step]
template <class Source>
void PackRows(const Source from, int64_t lines, Word* to, int64_t ld) {
  const int64_t whole = from.depth / Source::kValues, steps = CeilDiv(from.depth, Source::kValues);
  int64_t done = 0;
  if (whole >= kLanes && from.depth_stride == 1) {
    for (int64_t line = 0; line < lines; ++line) {
      ForEachVector(whole,
                    [&](int64_t step) { Store(to + line * ld + step, from.Along(line, step)); });
    }
    done = whole;
  } else if (whole >= kLanes && lines >= kLanes && from.line_stride == 1) {
    ForEachVector(whole, [&](int64_t step) {
      ForEachVector(lines, [&](int64_t line) {
        TransposeSquare([&](int i) { return from.Across(line, step + i); },
                        [&](int i, Vec words) { Store(to + (line + i) * ld + step, words); });
      });
    });
    done = whole;
  }
  for (int64_t line = 0; line < lines && done < steps; ++line) {
    for (int64_t step = done; step < steps; ++step) to[line * ld + step] = from.One(line, step);
  }
}

// to[(line / width * steps + step) * width + line % width]
template <class Source, class Stored>
void PackPanels(const Source from, int64_t lines, Stored* to, int64_t width) {
  const int64_t whole = from.depth / Source::kValues, steps = CeilDiv(from.depth, Source::kValues);
  const Vec padding = (Vec)(Words{} + Source::kPadding);
  // Calls body(line, its place at step 0) for each vector of lines below `end`.
  const auto for_each_column = [&](int64_t end, const auto& body) {
    for (int64_t panel = 0; panel < end; panel += width) {
      for (int64_t line = panel; line < Min(panel + width, end); line += kLanes) {
        body(line, to + panel * steps + (line - panel));
      }
    }
  };
  int64_t done_lines = 0;
  if (from.line_stride == 1) {
    // A few whole rows of the source at a time, which the hardware prefetches well.
    constexpr int64_t kBand = 8 / Source::kValues;
    done_lines = lines / kLanes * kLanes;
    for (int64_t band = 0; band < whole; band += kBand) {
      for_each_column(done_lines, [&](int64_t line, Stored* column) {
        for (int64_t step = band; step < Min(band + kBand, whole); ++step) {
          Store(column + step * width, from.Across(line, step));
        }
      });
    }
  } else if (from.depth_stride == 1 && whole >= kLanes) {
    done_lines = lines;
    for_each_column(lines, [&](int64_t line, Stored* column) {
      const int64_t present = lines - line;
      ForEachVector(whole, [&](int64_t step) {
        TransposeSquare([&](int i) { return i < present ? from.Along(line + i, step) : padding; },
                        [&](int i, Vec words) { Store(column + (step + i) * width, words); });
      });
    });
  }
  if (done_lines == lines && whole == steps) return;
  for_each_column(lines, [&](int64_t line, Stored* column) {
    for (int64_t step = line < done_lines ? whole : 0; step < steps; ++step) {
      Store(column + step * width, padding);
      for (int64_t i = 0; i < Min(kLanes, lines - line); ++i) {
        Assign(column + step * width + i, from.One(line + i, step));
      }
    }
  });
}

}  // namespace
}  // namespace kw::cpu::KW_ISA
