#include "kernels/bench/reference.h"

#include <algorithm>
#include <cmath>

#include "kernels/runtime/error.h"
#include "kernels/runtime/random.h"
#include "kernels/runtime/views.h"

namespace kw::bench {
namespace {

constexpr double kProductsCheckedWhole = 2e7;
constexpr int kSampledElements = 1024;
// fp16 has no finer step than this, however small the value.
constexpr double kSmallestStep = 0x1p-24;

double At(const kw_matrix& matrix, int64_t row, int64_t column) {
  return WithType(matrix.dtype, From(matrix, row, column).data,
                  [](const auto* element) { return ToFloat(*element); });
}

// matrix * vector, reading the matrix in the order of its memory.
std::vector<double> Times(const kw_matrix& matrix, int64_t rows,
                          const std::vector<double>& vector) {
  std::vector<double> product(rows);
  const int64_t columns = vector.size();
  WithType(matrix.dtype, matrix.data, [&](const auto* data) {
    const bool by_rows = matrix.column_stride == 1;
    for (int64_t outer = 0; outer < (by_rows ? rows : columns); ++outer) {
      for (int64_t inner = 0; inner < (by_rows ? columns : rows); ++inner) {
        const int64_t i = by_rows ? outer : inner, j = by_rows ? inner : outer;
        product[i] += ToFloat(data[i * matrix.row_stride + j * matrix.column_stride]) * vector[j];
      }
    }
  });
  return product;
}

// Rounding errors of an fp32 sum grow like a random walk. The factor leaves room for its tail, and
// for tensor cores, which truncate.
double SumError(int64_t terms) {
  return Epsilon(KW_FP32) * (8 * std::sqrt(terms) + terms / 8.0 + 8);
}

std::vector<int64_t> KeptKeys(const kw_attention_args& args, int64_t head, int64_t query) {
  int64_t end = args.s_kv;
  if (args.causal == KW_CAUSAL_TOP_LEFT) end = Min(end, query + 1);
  if (args.causal == KW_CAUSAL_BOTTOM_RIGHT) end = query + 1 + args.s_kv - args.s_q;
  std::vector<int64_t> keys;
  const auto keep = [&](int64_t first, int64_t count) {
    for (int64_t key = first; key < Min(first + count, end); ++key) keys.push_back(key);
  };
  if (!args.sabi) return keep(0, args.s_kv), keys;
  const int64_t rows = CeilDiv(args.s_q, args.block_q), columns = CeilDiv(args.s_kv, args.block_kv);
  const uint16_t* const listed = args.sabi + (head * rows + query / args.block_q) * columns;
  for (int64_t i = 0; i < columns && listed[i] != KW_SABI_PADDING; ++i) {
    keep(int64_t{listed[i]} * args.block_kv, args.block_kv);
  }
  return keys;
}

// `flat_head` counts through the whole batch.
std::string CheckAttentionRow(const kw_attention_args& args, int64_t flat_head, int64_t query) {
  const int64_t batch = flat_head / args.heads, head = flat_head % args.heads, d = args.head_size;
  const int64_t kv_head = args.kv_heads ? head / (args.heads / args.kv_heads) : head;
  const kw_matrix q = HeadOf(args.q, args.dtype, batch, head);
  const kw_matrix k = HeadOf(args.k, args.dtype, batch, kv_head);
  const kw_matrix v = HeadOf(args.v, args.dtype, batch, kv_head);
  const kw_matrix out = HeadOf(args.out, args.dtype, batch, head);

  const std::vector<int64_t> keys = KeptKeys(args, flat_head, query);
  std::vector<double> scores(keys.size()), expected(d);
  double highest = -INFINITY, sum = 0, squares = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    for (int64_t j = 0; j < d; ++j) scores[i] += args.scale * At(q, query, j) * At(k, keys[i], j);
    highest = std::max(highest, scores[i]);
  }
  for (const double score : scores) sum += std::exp(score - highest);
  for (size_t i = 0; i < keys.size(); ++i) {
    const double weight = std::exp(scores[i] - highest) / sum;
    for (int64_t j = 0; j < d; ++j) {
      const double term = weight * At(v, keys[i], j);
      expected[j] += term;
      squares += term * term / d;
    }
  }

  // The outputs of a long row are so small that a fixed tolerance would pass anything. The bound is
  // relative to the RMS that they have for independent values.
  const double relative = args.dtype == KW_FP32 ? 2e-5 : 2 * Epsilon(args.dtype);
  const std::string place = Join("batch ", batch, ", head ", head, ", query ", query, ": ");
  for (int64_t j = 0; j < d; ++j) {
    const double size = std::abs(expected[j]), actual = At(out, query, j);
    double tolerance = relative * (size + 3 * std::sqrt(squares)) + kSmallestStep;
    if (keys.size() >= 1024) tolerance = std::min(tolerance, 0.001 + 0.01 * size);
    if (!(std::abs(actual - expected[j]) <= tolerance)) {
      return Join(place, "out[", j, "] is ", actual, ", not ", expected[j]);
    }
  }
  if (!args.lse) return "";
  const double lse = highest + std::log(sum), actual = args.lse[flat_head * args.s_q + query];
  if (actual == lse || std::abs(actual - lse) <= 1e-3) return "";
  return Join(place, "LSE is ", actual, ", not ", lse);
}

}  // namespace

void FillRandom(void* data, kw_dtype dtype, int64_t count, uint64_t seed) {
  Random random(seed);
  WithType(dtype, data, [&](auto* elements) {
    for (int64_t i = 0; i < count; ++i) Assign(elements + i, random.NearlyNormal());
  });
}

double Epsilon(kw_dtype dtype) {
  return dtype == KW_FP32 ? 0x1p-24 : dtype == KW_FP16 ? 0x1p-11 : 0x1p-8;
}

GemmReference::GemmReference(const kw_gemm_args& args) : args_(args) {
  if (double(args.m) * args.n * std::max<int64_t>(args.k, 16) <= kProductsCheckedWhole) {
    for (int64_t i = 0; i < args.m * args.n; ++i) Expect(i / args.n, i % args.n);
    return;
  }
  Random random(1);
  for (int i = 0; i < kSampledElements; ++i) {
    // Half of the samples lie on the last row or column, where tails are handled.
    Expect(i % 4 == 0 ? args.m - 1 : random.Below(args.m),
           i % 4 == 1 || i == 0 ? args.n - 1 : random.Below(args.n));
  }
  for (int64_t column = 0; column < args.n; ++column) signs_.push_back(random.Below(2) ? 1 : -1);
  ComputeChecksums();
}

void GemmReference::Expect(int64_t row, int64_t column) {
  double value = args_.beta == 0 ? 0 : args_.beta * At(args_.c, row, column);
  double squares = value * value;
  for (int64_t i = 0; i < args_.k; ++i) {
    const double term = args_.alpha * At(args_.a, row, i) * At(args_.b, i, column);
    value += term;
    squares += term * term;
  }
  const double rounding = Epsilon(args_.c.dtype) * std::abs(value) + kSmallestStep;
  elements_.push_back(
      {row, column, value, 1.01 * rounding + SumError(args_.k) * std::sqrt(squares)});
}

void GemmReference::ComputeChecksums() {
  checksums_ = Times(args_.a, args_.m, Times(args_.b, args_.k, signs_));
  for (double& checksum : checksums_) checksum *= args_.alpha;
  if (args_.beta == 0) return;
  const std::vector<double> before = Times(args_.c, args_.m, signs_);
  for (int64_t row = 0; row < args_.m; ++row) checksums_[row] += args_.beta * before[row];
}

std::string GemmReference::Check() const {
  double squared_tolerance = 0;
  for (const auto& [row, column, value, tolerance] : elements_) {
    const double actual = At(args_.c, row, column);
    if (!(std::abs(actual - value) <= tolerance)) {
      return Join("C[", row, ", ", column, "] is ", actual, ", not ", value);
    }
    squared_tolerance += tolerance * tolerance / elements_.size();
  }
  if (checksums_.empty()) return "";
  const std::vector<double> actual = Times(args_.c, args_.m, signs_);
  // With a short K, one row's values can be several times the typical size.
  const double tolerance = 20 * std::sqrt(squared_tolerance * args_.n);
  for (int64_t row = 0; row < args_.m; ++row) {
    if (!(std::abs(actual[row] - checksums_[row]) <= tolerance)) {
      return Join("the checksum of row ", row, " is ", actual[row], ", not ", checksums_[row]);
    }
  }
  return "";
}

std::string CheckAttention(const kw_attention_args& args, int64_t rows) {
  const int64_t total = args.batch * args.heads * args.s_q;
  Random random(2);
  for (int64_t i = 0; i < Min(rows, total); ++i) {
    // One row from each of `rows` equal stretches, so that every head has its share.
    int64_t row = i;
    if (rows < total && i > 0) {
      row = i == rows - 1 ? total - 1 : i * (total / rows) + random.Below(total / rows);
    }
    const std::string fault = CheckAttentionRow(args, row / args.s_q, row % args.s_q);
    if (!fault.empty()) return fault;
  }
  return "";
}

}  // namespace kw::bench
