#include <algorithm>

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/machine.h"
#include "kernels/gemm/cpu_gemm.h"
#include "kernels/runtime/views.h"

namespace kw::cpu {
namespace {

// A 16-bit or scattered C is accumulated in fp32 blocks of at most this side, and rounded once.
constexpr int64_t kStagingSide = 1024;

}  // namespace

kw_gemm_args PackedGemm::Oriented(const kw_gemm_args& args) const {
  return args.c.column_stride != 1 && args.c.row_stride == 1 ? Transposed(args) : args;
}

int PackedGemm::Suitability(const kw_gemm_args&) const {
  const int64_t block_of_b = cache_.k * cache_.n * sizeof(float);
  return block_of_b <= L2CacheBytes() / 2 ? 5 : 4;
}

void PackedGemm::RunPart(const kw_gemm_args& part) const {
  const bool direct = part.c.dtype == KW_FP32 && part.c.column_stride == 1;
  const int64_t rows = EvenStep(part.m, direct ? cache_.m : Min(cache_.m, kStagingSide), rows_);
  const int64_t columns = direct ? part.n : EvenStep(part.n, kStagingSide, columns_);
  const int64_t depth = Min(part.k, cache_.k), staging_ld = direct ? 0 : Staggered(columns);
  const auto [packed_b, packed_a, edge, staging] =
      Scratch(depth * RoundUp(Min(columns, cache_.n), columns_), rows * Staggered(depth),
              rows_ * columns_, rows * staging_ld);
  for (int64_t row = 0; row < part.m; row += rows) {
    for (int64_t column = 0; column < part.n; column += columns) {
      const kw_gemm_args block = PartOf(part, row, column, rows, columns);
      if (direct) {
        MultiplyBlock(block, packed_a, packed_b, edge);
        continue;
      }
      const kw_matrix sums = {staging, KW_FP32, staging_ld, 1};
      MultiplyBlock({block.m, block.n, block.k, 1, 0, block.a, block.b, sums}, packed_a, packed_b,
                    edge);
      isa_.store(staging, staging_ld, block.m, block.n, part.alpha, part.beta, block.c);
    }
  }
}

void PackedGemm::MultiplyBlock(const kw_gemm_args& block, float* packed_a, float* packed_b,
                               float* edge) const {
  const int64_t step_k = EvenStep(block.k, cache_.k, isa_.lanes);
  const int64_t step_n = EvenStep(block.n, cache_.n, columns_);
  const bool a_is_usable = block.a.dtype == KW_FP32 && block.a.column_stride == 1;
  // A copy of A pays only when it is read more than once.
  const bool pack_a = !a_is_usable || block.n > step_n;

  for (int64_t k = 0; k < block.k; k += step_k) {
    const int64_t depth = Min(step_k, block.k - k);
    const kw_matrix a = From(block.a, 0, k);
    PanelArgs args = {depth,
                      nullptr,
                      pack_a ? Staggered(depth) : a.row_stride,
                      packed_b,
                      nullptr,
                      block.c.row_stride,
                      block.alpha,
                      k == 0 ? block.beta : 1,
                      nullptr};
    const float* const rows_of_a = pack_a ? packed_a : static_cast<const float*>(a.data);
    if (pack_a) isa_.load(a, block.m, depth, packed_a, args.lda);

    for (int64_t column = 0; column < block.n; column += step_n) {
      const int64_t columns = Min(step_n, block.n - column);
      isa_.load_panels(From(block.b, k, column), depth, columns, packed_b, columns_);
      for (int64_t row = 0, rows; row < block.m; row += rows) {
        rows = NextRows(block.m - row, rows_);
        args.a = rows_of_a + row * args.lda;
        args.c = static_cast<float*>(From(block.c, row, column).data);
        args.prefetch =
            reinterpret_cast<const char*>(row + rows < block.m ? args.a + rows * args.lda : args.a);
        MultiplyRows(args, rows, columns, edge);
      }
    }
  }
}

// One register tile's rows against a whole packed block of B, while the next rows are prefetched.
void PackedGemm::MultiplyRows(PanelArgs args, int64_t rows, int64_t columns, float* edge) const {
  const PanelFunction whole = FunctionFor(tile_, isa_.lanes, rows, columns_);
  for (; columns >= columns_; columns -= columns_) {
    whole(args);
    args.b += args.depth * columns_;
    args.c += columns_;
    args.prefetch += args.depth * kPrefetchBytesPerStep;
  }
  if (columns == 0) return;
  const PanelFunction narrow = FunctionFor(tile_, isa_.lanes, rows, columns);
  if (columns % isa_.lanes == 0) return narrow(args);
  narrow({args.depth, args.a, args.lda, args.b, edge, columns_, 1, 0, args.prefetch});
  isa_.store(edge, columns_, rows, columns, args.alpha, args.beta, {args.c, KW_FP32, args.ldc, 1});
}

}  // namespace kw::cpu
