// Parts of the C ABI's matrices and tensors.
#pragma once

#include "kernels/runtime/dtype.h"

namespace kw {

// The part of `matrix` that starts at (row, column).
static inline kw_matrix From(kw_matrix matrix, int64_t row, int64_t column) {
  const int64_t offset = row * matrix.row_stride + column * matrix.column_stride;
  matrix.data = static_cast<char*>(matrix.data) + offset * SizeOf(matrix.dtype);
  return matrix;
}

static inline kw_matrix Shifted(kw_matrix matrix, int64_t elements) {
  matrix.data = static_cast<char*>(matrix.data) + elements * SizeOf(matrix.dtype);
  return matrix;
}

static inline kw_matrix Transposed(const kw_matrix& matrix) {
  return {matrix.data, matrix.dtype, matrix.column_stride, matrix.row_stride};
}

static inline kw_matrix AsRow(const kw_vector& vector) {
  return {const_cast<void*>(vector.data), vector.dtype, 0, vector.stride};
}

// One head, as a sequence x head_size matrix.
static inline kw_matrix HeadOf(const kw_tensor& tensor, kw_dtype dtype, int64_t batch,
                               int64_t head) {
  return Shifted({tensor.data, dtype, tensor.row_stride, 1},
                 batch * tensor.batch_stride + head * tensor.head_stride);
}

static inline kw_matrix HeadOf(const kw_array& array, int64_t batch, int64_t head) {
  return Shifted(
      {const_cast<void*>(array.data), array.dtype, array.row_stride, array.column_stride},
      batch * array.batch_stride + head * array.head_stride);
}

static inline int64_t IntegerAt(const kw_matrix& matrix, int64_t row, int64_t column) {
  return IntegerAt(matrix.dtype, matrix.data,
                   row * matrix.row_stride + column * matrix.column_stride);
}

}  // namespace kw
