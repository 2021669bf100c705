// Fits any product to an instance. An operand whose layout, strides, alignment or size the instance
// cannot take is copied to the workspace, padded with zeros.
#pragma once

#include "kernels/cuda/device.h"
#include "kernels/ops/gemm/cuda/instance.h"
#include "kernels/ops/gemm/op.h"

namespace kw::cuda {

// CUTLASS counts in 32 bits.
constexpr int64_t kMaxGemmSize = int64_t{1} << 30;

// A product, and what a linear layer does after it.
struct Layer : Product {
  kw_vector bias = {};
  kw_activation activation = KW_IDENTITY;
};

class Staging {
 public:
  // As given, or as C^T = B^T A^T if that copies less. No size may exceed kMaxGemmSize.
  static Staging For(const Layer& layer, const GemmInstance& instance) {
    const Staging as_given(layer, instance);
    // The kernels add a bias only along C's rows.
    if (layer.bias.data || !as_given.bytes()) return as_given;
    const Staging transposed({Transposed(layer), {}, layer.activation}, instance);
    return transposed.bytes() < as_given.bytes() ? transposed : as_given;
  }

  // Of the product that the instance is given.
  int64_t m() const { return c_.rows; }
  int64_t n() const { return c_.columns; }
  int64_t k() const { return a_.columns; }
  size_t bytes() const { return a_.bytes + b_.bytes + c_.bytes + bias_.bytes; }

  // Queues the copies to `workspace`, then `multiply(params)`, and then the copy of C back.
  template <class Multiply>
  void Run(char* workspace, cudaStream_t stream, const Multiply& multiply) const {
    const auto place = [&](const Operand& operand, bool is_read) {
      const auto [given, given_rows, given_columns, rows, columns, layout, bytes] = operand;
      if (!bytes) return given;
      const kw_matrix copy = layout == Layout::kRow ? kw_matrix{workspace, given.dtype, columns, 1}
                                                    : kw_matrix{workspace, given.dtype, 1, rows};
      workspace += bytes;
      if (is_read) Copy(given, given_rows, given_columns, copy, rows, columns, stream);
      return copy;
    };
    const kw_matrix c = place(c_, layer_.beta != 0), a = place(a_, true), b = place(b_, true);
    const int64_t a_stride = a_.layout == Layout::kRow ? a.row_stride : a.column_stride;
    const int64_t b_stride = b_.layout == Layout::kRow ? b.row_stride : b.column_stride;
    multiply(GemmParams{int(m()), int(n()), int(k()), layer_.alpha, layer_.beta, a.data, b.data,
                        c.data, a_stride, b_stride, c.row_stride, place(bias_, true).data,
                        layer_.activation});
    if (c_.bytes) Copy(c, c_.rows, c_.columns, c_.given, c_.given_rows, c_.given_columns, stream);
  }

 private:
  struct Operand {
    kw_matrix given;
    int64_t given_rows, given_columns, rows, columns;
    Layout layout;
    size_t bytes = 0;  // Of its copy. 0: it is used where it is.
  };

  // Gives it a copy, unless it has the layout, the sizes and the alignment already.
  static Operand Fitted(Operand operand, int alignment) {
    auto& [given, given_rows, given_columns, rows, columns, layout, bytes] = operand;
    const kw_matrix lines = layout == Layout::kRow ? given : Transposed(given);
    const int64_t length = layout == Layout::kRow ? columns : rows, size = SizeOf(given.dtype);
    const bool fits = rows == given_rows && columns == given_columns && lines.column_stride == 1 &&
                      lines.row_stride >= length && lines.row_stride <= kMaxGemmSize &&
                      lines.row_stride % alignment == 0 &&
                      reinterpret_cast<uintptr_t>(given.data) % (size * alignment) == 0;
    if (!fits) bytes = RoundUp(rows * columns * size, 256);
    return operand;
  }

  static void Copy(const kw_matrix& from, int64_t from_rows, int64_t from_columns,
                   const kw_matrix& to, int64_t to_rows, int64_t to_columns, cudaStream_t stream) {
    Launch(CopyEntry(to.dtype),
           CeilDiv(to_rows, kCopyTileSide) * CeilDiv(to_columns, kCopyTileSide),
           {from, to, int(from_rows), int(from_columns), int(to_rows), int(to_columns)}, stream);
  }

  // With no depth, or alpha = 0, A and B must not be read. Zeros take their place.
  Staging(const Layer& layer, const GemmInstance& instance) : layer_(layer) {
    if (layer.alpha == 0 || layer.k == 0) layer_.k = 0, layer_.alpha = 0;
    const Layer& g = layer_;
    const int unit = instance.alignment;
    const bool a_rows = instance.a == Layout::kRow, b_rows = instance.b == Layout::kRow;
    const int64_t m = RoundUp(g.m, a_rows ? 1 : unit);
    const int64_t n = RoundUp(g.n, b_rows ? unit : instance.c_alignment);
    const int64_t k = RoundUp(Max(g.k, 1), a_rows || !b_rows ? unit : 1);
    a_ = Fitted({g.a, g.m, g.k, m, k, instance.a}, unit);
    b_ = Fitted({g.b, g.k, g.n, k, n, instance.b}, unit);
    c_ = Fitted({g.c, g.m, g.n, m, n, Layout::kRow}, instance.c_alignment);
    if (!g.bias.data) return;
    kw_matrix bias = AsRow(g.bias);
    bias.row_stride = g.n;
    bias_ = Fitted({bias, 1, g.n, 1, n, Layout::kRow}, instance.c_alignment);
  }

  Layer layer_;
  Operand a_, b_, c_, bias_ = {};
};

}  // namespace kw::cuda
