// What the loop nests, compiled once, call in code that is compiled for one instruction set.
#pragma once

#include <initializer_list>

#include "kernels/runtime/backend.h"
#include "kernels/runtime/weight_formats.h"

namespace kw::cpu {

namespace feature {
enum : Features {
  avx2 = 1 << 0,  // With FMA and F16C.
  avx512f = 1 << 1,
  avx512bw = 1 << 2,
  avx512bf16 = 1 << 3,
  avx512vnni = 1 << 4,
  asimd = 1 << 5,
  asimddp = 1 << 6,
  bf16 = 1 << 7,
};
}

constexpr int kCacheLine = 64;

// 32 bits of a packed operand: one fp32, two bf16 or four int8.
using Word = float;

// How the tiles of one operand type take their operands. A step of K has ValuesPerStep(dtype)
// values. Packing pads the last step with zeros, and prefetches `ahead` bytes beyond all it reads.
struct Steps {
  kw_dtype dtype;
  int a_words;   // For each step of a row of A. Above 1, A's values are widened when packed.
  int b_offset;  // Each product uses its value of B plus this.
  bool reads_a_in_place;

  // Rows of A, `ld` words apart. fp32 steps take any floating type.
  void (*pack_rows)(const kw_matrix& from, int64_t rows, int64_t depth, Word* to, int64_t ld,
                    int64_t ahead);
  // B, as panels of `width` columns that follow one another. The last vector is padded.
  void (*pack_panels)(const kw_matrix& from, int64_t depth, int64_t columns, void* to,
                      int64_t width, int64_t ahead);
  // Multiplies in registers, as fast as the core can, and returns the number of operations.
  double (*spin)(int64_t rounds);

  int64_t StepsIn(int64_t depth) const {
    const int shift = __builtin_ctzl(ValuesPerStep(dtype));
    return (depth + (1 << shift) - 1) >> shift;
  }
};

struct Isa {
  Features needs;
  int lanes;
  // Null where the set offers none. Every set has fp32.
  const Steps *fp32, *fp16, *bf16, *int8;
  // to = alpha * from + beta * to.
  void (*store)(const float* from, int64_t ld, int64_t rows, int64_t columns, float alpha,
                float beta, const kw_matrix& to);
  // The sum of a row of int8.
  int32_t (*sum_bytes)(const int8_t* from, int64_t count, int64_t stride);

  // Copies a block to row-major fp32.
  void Load(const kw_matrix& from, int64_t rows, int64_t columns, float* to, int64_t ld) const {
    fp32->pack_rows(from, rows, columns, to, ld, 0);
  }

  const Steps* StepsOf(kw_dtype dtype) const {
    for (const Steps* steps : {fp32, fp16, bf16, int8}) {
      if (steps && steps->dtype == dtype) return steps;
    }
    return nullptr;
  }
};

}  // namespace kw::cpu
