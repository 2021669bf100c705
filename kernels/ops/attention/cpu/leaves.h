// Attention's work on scores, compiled for each instruction set.
//
// Weights leave as the words that the set's tiles read: fp32, or pairs of bf16 where it multiplies
// those. Widths and counts are whole vectors.
#pragma once

#include "kernels/cpu/isa.h"

namespace kw::cpu {

struct Scores {
  float* data;
  int64_t rows, width, stride;
};

// One step of online softmax. Each column is a query, so no lane talks to another.
struct SoftmaxArgs {
  Scores scores;  // A row for each key. Becomes a panel of unnormalised weights.
  Scores output;  // Rescaled when a maximum grows.
  float *maximum, *sum;
};

struct RowSoftmax {
  float maximum, sum;
};

// Evenly spaced rows of K or V, such as those of one page.
struct Stretch {
  void* data;
  int64_t count;
};

// Part of a queue of stretches, in the order of their use.
struct KeyRows {
  kw_dtype dtype;
  int64_t row_stride;
  Stretch *first, *end;  // Only the last may have an odd count.
  int64_t lead;          // Each prefetches the one so many places on, and the one twice as far.
};

// Rows of queries, or of their weights, against rows of K or V that are read where they lie. `size`
// is whole vectors, and at least one vector of words.
struct DecodeArgs {
  const Word* a;
  int64_t lda, rows;
  KeyRows keys;
  int64_t size;
  float* c;
  int64_t ldc;
};

// With a row for each key and a column for each query. `gradients` and `slopes` are laid out as
// `scores` is.
struct GradientArgs {
  Scores scores;
  float* gradients;     // Of the weights. Becomes a panel of those of the scores.
  const float* slopes;  // Of the softcap, or null.
  const float* lse;     // +inf for a query that is left out.
  const float* delta;   // The mean of `gradients` under the weights, less the gradient of lse.
  Word *weight_rows, *gradient_rows;  // The same two, as rows of A.
  int64_t ld;
};

struct AttentionLeaves {
  // `slopes` may be null.
  void (*cap)(const Scores& scores, float softcap, float* slopes);
  // A bias of -inf masks, whatever the score.
  void (*add_bias)(const Scores& scores, const float* bias, int64_t ld);
  // Masks each column outside its rows from first[column] to end[column].
  void (*mask)(const Scores& scores, const int32_t* first, const int32_t* end);
  // Masks where a bit is 0. Each 32 rows have a word for each column, and row 0 is bit `skipped`.
  void (*hide)(const Scores& scores, const uint32_t* bits, int64_t ld, int64_t skipped);
  void (*softmax)(const SoftmaxArgs& args);
  // Divides each column by its sum. A sum of 0 gives 0.
  void (*normalise)(const Scores& output, const float* sum);
  // Of an even number of vectors, which become a row of A.
  RowSoftmax (*softmax_row)(float* scores, int64_t count);
  // c = scale * a * keys^T, in whole vectors.
  void (*score_rows)(const DecodeArgs& args, float scale);
  // c += a * keys.
  void (*weigh_rows)(const DecodeArgs& args);
  void (*gradient)(const GradientArgs& args);
  // Of any count.
  float (*dot)(const float* a, const float* b, int64_t count);
  // Of contiguous rows of any size and floating type.
  bool (*is_finite)(const kw_matrix& rows, int64_t count, int64_t size);
};

}  // namespace kw::cpu
