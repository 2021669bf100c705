#include <algorithm>

#include "kernels/ops/gemm/cpu/kernels.h"

namespace kw::cpu {
namespace {

// The tiles list their functions for fp32, fp16 and bf16, in the order of those values.
constexpr int kDtypes = 3;

}  // namespace

// Best when one cache tile holds every row, so that B is read once; and then the lower the better.
int SkinnyGemm::Suitability(const Product& args) const {
  if (args.m > cache_.m || args.n < 4 * columns_) return 0;
  return cache_.m <= rows_ ? 70 : 60;
}

void SkinnyGemm::RunPart(const Product& part, Arena& arena) const {
  Sum(part, arena, [this](const Product& block, int64_t, int64_t, const float* sums, int64_t ld) {
    isa_.store(sums, ld, block.m, block.n, block.alpha, block.beta, block.c);
  });
}

void SkinnyGemm::Sum(const Product& part, Arena& arena, const Finish& finish) const {
  const int64_t rows = Min(part.m, cache_.m), columns = EvenStep(part.n, cache_.n, columns_);
  const int64_t step_k = Min(part.k, cache_.k);
  const int64_t lda = Staggered(step_k), ldc = Staggered(RoundUp(Min(part.n, cache_.n), columns_));
  float* const packed_a = arena.Take<float>(rows, lda);
  float* const sums = arena.Take<float>(rows, ldc);
  float* const spare = arena.Take<float>(columns_, lda);
  if (arena.counting()) return;

  for (int64_t row = 0; row < part.m; row += rows) {
    for (int64_t column = 0; column < part.n; column += columns) {
      const Product block = PartOf(part, row, column, rows, columns);
      std::fill_n(sums, block.m * ldc, 0.0f);
      for (int64_t k = 0; k < block.k; k += step_k) {
        const int64_t depth = Min(step_k, block.k - k);
        isa_.Load(From(block.a, 0, k), block.m, depth, packed_a, lda);
        if (const int64_t padding = -depth & (isa_.lanes - 1)) {
          for (int64_t i = 0; i < block.m; ++i) std::fill_n(packed_a + i * lda + depth, padding, 0);
        }
        Accumulate({block.m, block.n, depth, packed_a, lda, From(block.b, k, 0), sums, ldc, spare});
      }
      finish(block, row, column, sums, ldc);
    }
  }
}

const char* StreamGemm::Refusal(const Args& args) const {
  const Product g = Oriented(args);
  const bool fits = g.b.column_stride == 1 || g.n == 1;
  return fits ? nullptr : "it streams a row-major B (or, when N < M, a column-major A)";
}

void StreamGemm::Accumulate(const Block& block) const {
  const kw_matrix& b = block.b;
  const int64_t element = SizeOf(b.dtype), whole = block.columns / columns_ * columns_;
  const char* next_row = static_cast<const char*>(b.data) + block.depth * b.row_stride * element;
  StreamArgs args = {block.depth, columns_,  block.a,     block.lda, b.data, b.row_stride,
                     block.sums,  block.ldc, block.spare, next_row,  0};
  // The rows of A from `row` on, against the tile of B that is packed in `spare`.
  const auto multiply_copy = [&](int64_t row, int64_t column) {
    args.b = block.spare;
    args.ldb = columns_;
    for (int64_t rows; row < block.rows; row += rows) {
      rows = tile_.NextRows(block.rows - row);
      args.a = block.a + row * block.lda;
      args.c = block.sums + row * block.ldc + column;
      tile_.functions[(rows - 1) * kDtypes + KW_FP32](args);
      args.prefetch += block.depth * args.prefetch_step;
    }
  };

  int64_t done = 0;
  if (block.rows <= rows_) {
    args.columns = done = whole;
    args.prefetch_step = columns_ * element;
    // Zen 5 does best with the next band in address order. On Zen 3, that costs a third.
    if (isa_.lanes == 8) args.prefetch = nullptr;
    tile_.functions[(block.rows - 1) * kDtypes + b.dtype](args);
    args.prefetch = next_row;
    args.columns = columns_;
  }
  // Rows of B tend to fall into one cache set, so the first pass leaves a copy for the others.
  // Between them the passes prefetch the next band in address order, at the rate that it is used.
  args.prefetch_step = CeilDiv(columns_ * element, CeilDiv(block.rows, rows_));
  for (; done < whole; done += columns_) {
    args.a = block.a;
    args.b = static_cast<const char*>(b.data) + done * element;
    args.ldb = b.row_stride;
    args.c = block.sums + done;
    tile_.functions[rows_ * kDtypes + b.dtype](args);
    args.prefetch += block.depth * args.prefetch_step;
    multiply_copy(rows_, done);
    if (block.columns != b.row_stride && args.prefetch - next_row >= block.columns * element) {
      args.prefetch = next_row += b.row_stride * element;
    }
  }
  if (done == block.columns) return;
  std::fill_n(block.spare, block.depth * columns_, 0.0f);
  isa_.Load(From(b, 0, done), block.depth, block.columns - done, block.spare, columns_);
  multiply_copy(0, done);
}

const char* DotGemm::Refusal(const Args& args) const {
  const Product g = Oriented(args);
  const bool fits = g.b.row_stride == 1 || g.k == 1;
  return fits ? nullptr : "it reads a column-major B (or, when N < M, a row-major A)";
}

void DotGemm::Accumulate(const Block& block) const {
  const kw_matrix& b = block.b;
  const int64_t whole_vectors = block.depth / isa_.lanes * isa_.lanes;
  const int64_t next_columns = columns_ * b.column_stride * SizeOf(b.dtype);
  for (int64_t column = 0; column < block.columns; column += columns_) {
    float* const sums = block.sums + column;
    const int64_t width = Min(columns_, block.columns - column);
    const int64_t in_place = width == columns_ ? whole_vectors : 0;
    if (in_place) {
      DotArgs args = {in_place,        block.a, block.lda, From(b, 0, column).data,
                      b.column_stride, sums,    block.ldc, next_columns};
      MultiplyColumns(args, block.rows, b.dtype);
    }
    if (in_place == block.depth) continue;
    // What does not fill the tile goes through a copy that is padded with zeros.
    const int64_t rest = block.depth - in_place, padded = RoundUp(rest, isa_.lanes);
    std::fill_n(block.spare, columns_ * padded, 0.0f);
    isa_.Load(Transposed(From(b, in_place, column)), width, rest, block.spare, padded);
    DotArgs args = {padded, block.a + in_place, block.lda, block.spare, padded, sums, block.ldc, 0};
    MultiplyColumns(args, block.rows, KW_FP32);
  }
}

// Only the first pass over these columns of B prefetches the next ones.
void DotGemm::MultiplyColumns(DotArgs& args, int64_t rows, kw_dtype dtype) const {
  while (rows > 0) {
    const int64_t taken = tile_.NextRows(rows);
    tile_.functions[(taken - 1) * kDtypes + dtype](args);
    args.a += taken * args.lda;
    args.c += taken * args.ldc;
    args.prefetch_bytes = 0;
    rows -= taken;
  }
}

}  // namespace kw::cpu
