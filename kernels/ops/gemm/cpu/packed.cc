#include <algorithm>
#include <vector>

#include "kernels/ops/gemm/cpu/kernels.h"

namespace kw::cpu {
namespace {

// A 16-bit or scattered C is accumulated in fp32 blocks of at most this side, and rounded once.
constexpr int64_t kStagingSide = 1024;
// The most of A that threads pack to share.
constexpr int64_t kSharedFloats = 4 << 20;

bool IsPlain(const kw_matrix& matrix) {
  return matrix.dtype == KW_FP32 && matrix.column_stride == 1;
}

// The products over `depth` of K from `k` on, added to those before them.
Product Slice(Product args, int64_t k, int64_t depth) {
  args.k = Min(depth, args.k - k);
  args.a = From(args.a, 0, k);
  args.b = From(args.b, k, 0);
  if (k > 0) args.beta = 1;
  return args;
}

}  // namespace

int PackedGemm::Suitability(const Product&) const {
  const int64_t block_of_b = cache_.k * cache_.n * sizeof(float);
  return block_of_b <= L2CacheBytes() / 2 ? 50 : 40;
}

void PackedGemm::RunPart(const Product& part, Arena& arena) const {
  const bool direct = IsPlain(part.c);
  const int64_t most_rows = Min(part.m, direct ? cache_.m : Min(cache_.m, kStagingSide));
  const int64_t most_columns = direct ? part.n : Min(part.n, kStagingSide);
  const int64_t depth = Min(part.k, cache_.k), staging_ld = direct ? 0 : Staggered(most_columns);
  float* const packed_b = arena.Take<float>(depth, RoundUp(Min(most_columns, cache_.n), columns_));
  float* const packed_a = arena.Take<float>(most_rows, Staggered(depth));
  float* const edge = arena.Take<float>(rows_, columns_);
  float* const staging = arena.Take<float>(most_rows, staging_ld);
  if (arena.counting()) return;

  const int64_t rows = EvenStep(part.m, most_rows, rows_);
  const int64_t columns = EvenStep(part.n, most_columns, columns_);
  for (int64_t row = 0; row < part.m; row += rows) {
    for (int64_t column = 0; column < part.n; column += columns) {
      const Product block = PartOf(part, row, column, rows, columns);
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

// With enough columns, threads share one packed A and take blocks of columns as they become free.
// Nothing is packed twice, and a slow core holds up no other.
void PackedGemm::RunOnThreads(const Product& args, const Team& team, Arena& arena) const {
  if (!IsPlain(args.c) || args.n < 2 * team.threads() * cache_.n) {
    return CpuGemm::RunOnThreads(args, team, arena);
  }
  const int64_t rows = EvenStep(args.m, cache_.m, rows_);
  const int64_t step_k = EvenStep(args.k, cache_.k, isa_.lanes);
  const int64_t depth = step_k * std::max<int64_t>(kSharedFloats / (rows * step_k), 1);
  float* const packed_a =
      arena.Take<float>(CeilDiv(Min(depth, args.k), step_k), rows, Staggered(step_k));
  const auto shares = arena.TakeShares(
      team.threads(), [&](Arena& one) { one.Take<float>(step_k * cache_.n + rows_ * columns_); });
  if (arena.counting()) return;
  for (int64_t row = 0; row < args.m; row += rows) {
    for (int64_t k = 0; k < args.k; k += depth) {
      MultiplyTogether(Slice(PartOf(args, row, 0, rows, args.n), k, depth), step_k, team, packed_a,
                       shares);
    }
  }
}

void PackedGemm::MultiplyTogether(const Product& block, int64_t step_k, const Team& team,
                                  float* packed_a, Arena::Shares shares) const {
  const int64_t steps = CeilDiv(block.k, step_k), lda = Staggered(step_k);
  const int64_t band = 16 * isa_.lanes, bands = CeilDiv(block.m, band);
  team.For(steps * bands, [&](int64_t task, int) {
    const int64_t step = task / bands, row = task % bands * band;
    const Product slice = Slice(PartOf(block, row, 0, band, block.n), step * step_k, step_k);
    isa_.Load(slice.a, slice.m, slice.k, packed_a + (step * block.m + row) * lda, lda);
  });

  // Blocks narrow towards the end, so that the threads finish together.
  std::vector<int64_t> starts = {0};
  while (starts.back() < block.n) {
    const int64_t share = (block.n - starts.back()) / (2 * team.threads()) + 1;
    starts.push_back(starts.back() + RoundUp(std::clamp(share, cache_.n / 4, cache_.n), columns_));
  }
  team.For(starts.size() - 1, [&](int64_t task, int worker) {
    float* const packed_b = shares[worker].Take<float>(step_k * cache_.n + rows_ * columns_);
    float* const edge = packed_b + step_k * cache_.n;
    const Product part = PartOf(block, 0, starts[task], block.m, starts[task + 1] - starts[task]);
    for (int64_t step = 0; step < steps; ++step) {
      Product slice = Slice(part, step * step_k, step_k);
      slice.a = {packed_a + step * block.m * lda, KW_FP32, lda, 1};
      MultiplyColumns(slice, packed_b, edge);
    }
  });
}

void PackedGemm::MultiplyBlock(const Product& block, float* packed_a, float* packed_b,
                               float* edge) const {
  const int64_t step_k = EvenStep(block.k, cache_.k, isa_.lanes);
  const int64_t step_n = EvenStep(block.n, cache_.n, columns_);
  for (int64_t k = 0; k < block.k; k += step_k) {
    Product slice = Slice(block, k, step_k);
    // A copy of a plain A pays only when it is read many times.
    if (!IsPlain(slice.a) || block.n > 4 * step_n) {
      isa_.Load(slice.a, slice.m, slice.k, packed_a, Staggered(slice.k));
      slice.a = {packed_a, KW_FP32, Staggered(slice.k), 1};
    }
    for (int64_t column = 0; column < block.n; column += step_n) {
      MultiplyColumns(PartOf(slice, 0, column, slice.m, step_n), packed_b, edge);
    }
  }
}

// Packs B, which is at most one cache tile, and passes every row of a plain A over it.
void PackedGemm::MultiplyColumns(const Product& slice, float* packed_b, float* edge) const {
  isa_.fp32->pack_panels(slice.b, slice.k, slice.n, packed_b, columns_, 0);
  for (int64_t row = 0, rows; row < slice.m; row += rows) {
    rows = tile_.NextRows(slice.m - row);
    const void* const next = From(slice.a, Min(row + rows, slice.m - 1), 0).data;
    MultiplyRows({slice.k, static_cast<float*>(From(slice.a, row, 0).data), slice.a.row_stride,
                  packed_b, static_cast<float*>(From(slice.c, row, 0).data), slice.c.row_stride,
                  slice.alpha, slice.beta, static_cast<const char*>(next)},
                 rows, slice.n, edge);
  }
}

// One register tile's rows against a whole packed block of B, while the next rows are prefetched.
void PackedGemm::MultiplyRows(PanelArgs args, int64_t rows, int64_t columns, float* edge) const {
  const auto whole = tile_.For(rows, columns_);
  for (; columns >= columns_; columns -= columns_) {
    whole(args);
    args.b += args.steps * columns_;
    args.c += columns_;
    args.prefetch += args.steps * kPrefetchBytesPerStep;
  }
  if (columns == 0) return;
  const auto narrow = tile_.For(rows, columns);
  if (columns % isa_.lanes == 0) return narrow(args);
  narrow({args.steps, args.a, args.lda, args.b, edge, columns_, 1, 0, args.prefetch});
  isa_.store(edge, columns_, rows, columns, args.alpha, args.beta, {args.c, KW_FP32, args.ldc, 1});
}

}  // namespace kw::cpu
