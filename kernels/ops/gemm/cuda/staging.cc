#include "kernels/ops/gemm/cuda/staging.h"

namespace kw::cuda {
namespace {

void Copy(const kw_matrix& from, int64_t from_rows, int64_t from_columns, const kw_matrix& to,
          int64_t to_rows, int64_t to_columns, cudaStream_t stream) {
  Launch(CopyEntry(to.dtype), CeilDiv(to_rows, kCopyTileSide) * CeilDiv(to_columns, kCopyTileSide),
         {from, to, int(from_rows), int(from_columns), int(to_rows), int(to_columns)}, stream);
}

int64_t LeadingStride(const kw_matrix& matrix, Layout layout) {
  return layout == Layout::kRow ? matrix.row_stride : matrix.column_stride;
}

}  // namespace

Staging::Operand::Operand(const kw_matrix& matrix, int64_t matrix_rows, int64_t matrix_columns,
                          int64_t padded_rows, int64_t padded_columns, Layout wanted, int alignment)
    : given(matrix),
      given_rows(matrix_rows),
      given_columns(matrix_columns),
      rows(padded_rows),
      columns(padded_columns),
      layout(wanted) {
  const kw_matrix lines = layout == Layout::kRow ? given : Transposed(given);
  const int64_t length = layout == Layout::kRow ? columns : rows, size = SizeOf(given.dtype);
  const bool fits = rows == given_rows && columns == given_columns && lines.column_stride == 1 &&
                    lines.row_stride >= length && lines.row_stride <= kMaxGemmSize &&
                    lines.row_stride % alignment == 0 &&
                    reinterpret_cast<uintptr_t>(given.data) % (size * alignment) == 0;
  if (!fits) bytes = RoundUp(rows * columns * size, 256);
}

kw_matrix Staging::Operand::In(char* place) const {
  if (!bytes) return given;
  return layout == Layout::kRow ? kw_matrix{place, given.dtype, columns, 1}
                                : kw_matrix{place, given.dtype, 1, rows};
}

// With no depth, or alpha = 0, A and B must not be read. Zeros take their place.
Staging::Staging(const Layer& layer, const GemmInstance& instance) : layer_(layer) {
  if (layer.alpha == 0 || layer.k == 0) layer_.k = 0, layer_.alpha = 0;
  const Layer& g = layer_;
  const int unit = instance.alignment;
  const bool a_rows = instance.a == Layout::kRow, b_rows = instance.b == Layout::kRow;
  const int64_t m = RoundUp(g.m, a_rows ? 1 : unit);
  const int64_t n = RoundUp(g.n, b_rows ? unit : instance.c_alignment);
  const int64_t k = RoundUp(Max(g.k, 1), a_rows || !b_rows ? unit : 1);
  a_ = {g.a, g.m, g.k, m, k, instance.a, unit};
  b_ = {g.b, g.k, g.n, k, n, instance.b, unit};
  c_ = {g.c, g.m, g.n, m, n, Layout::kRow, instance.c_alignment};
  if (!g.bias.data) return;
  kw_matrix bias = AsRow(g.bias);
  bias.row_stride = g.n;
  bias_ = {bias, 1, g.n, 1, n, Layout::kRow, instance.c_alignment};
}

Staging Staging::For(const Layer& layer, const GemmInstance& instance) {
  const Staging as_given(layer, instance);
  // The kernels add a bias only along C's rows.
  if (layer.bias.data || !as_given.bytes()) return as_given;
  const Staging transposed({Transposed(layer), {}, layer.activation}, instance);
  return transposed.bytes() < as_given.bytes() ? transposed : as_given;
}

GemmParams Staging::CopyIn(char* workspace, cudaStream_t stream) const {
  const auto place = [&](const Operand& operand, bool is_read) {
    const kw_matrix matrix = operand.In(workspace);
    if (!operand.bytes) return matrix;
    workspace += operand.bytes;
    if (is_read) {
      Copy(operand.given, operand.given_rows, operand.given_columns, matrix, operand.rows,
           operand.columns, stream);
    }
    return matrix;
  };
  const kw_matrix c = place(c_, layer_.beta != 0), a = place(a_, true), b = place(b_, true);
  return {int(m()),
          int(n()),
          int(k()),
          layer_.alpha,
          layer_.beta,
          a.data,
          b.data,
          c.data,
          LeadingStride(a, a_.layout),
          LeadingStride(b, b_.layout),
          c.row_stride,
          place(bias_, true).data,
          layer_.activation};
}

void Staging::CopyOut(char* workspace, cudaStream_t stream) const {
  if (!c_.bytes) return;
  Copy(c_.In(workspace), c_.rows, c_.columns, c_.given, c_.given_rows, c_.given_columns, stream);
}

}  // namespace kw::cuda
