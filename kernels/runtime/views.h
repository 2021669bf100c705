// Parts of the C ABI's matrices and tensors.
#ifndef KERNELS_RUNTIME_VIEWS_H_
#define KERNELS_RUNTIME_VIEWS_H_

#include "kernels/runtime/numbers.h"

namespace kw {

// The part of `matrix` that starts at (row, column).
static inline kw_matrix From(kw_matrix matrix, int64_t row, int64_t column) {
  const int64_t offset = row * matrix.row_stride + column * matrix.column_stride;
  matrix.data = static_cast<char*>(matrix.data) + offset * SizeOf(matrix.dtype);
  return matrix;
}

static inline kw_matrix Transposed(const kw_matrix& matrix) {
  return {matrix.data, matrix.dtype, matrix.column_stride, matrix.row_stride};
}

// The same product, as C^T = B^T A^T.
static inline kw_gemm_args Transposed(const kw_gemm_args& g) {
  return {g.n, g.m, g.k, g.alpha, g.beta, Transposed(g.b), Transposed(g.a), Transposed(g.c)};
}

// One head, as a sequence x head_size matrix.
static inline kw_matrix HeadOf(const kw_tensor& tensor, kw_dtype dtype, int64_t batch,
                               int64_t head) {
  const int64_t offset = batch * tensor.batch_stride + head * tensor.head_stride;
  return {static_cast<char*>(tensor.data) + offset * SizeOf(dtype), dtype, tensor.row_stride, 1};
}

// Query i sees the keys up to i plus this.
static inline int64_t CausalDiagonal(const kw_attention_args& args) {
  if (args.causal == KW_CAUSAL_NONE) return args.s_kv;
  return args.causal == KW_CAUSAL_TOP_LEFT ? 0 : args.s_kv - args.s_q;
}

}  // namespace kw

#endif  // KERNELS_RUNTIME_VIEWS_H_
