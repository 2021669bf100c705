#include "kernels/ops/gemm/reference.h"

#include <algorithm>

#include "kernels/runtime/random.h"

namespace kw::bench {
namespace {

constexpr double kProductsCheckedWhole = 2e7;
constexpr int kSampledElements = 1024;

// matrix * vector, reading the matrix in the order of its memory.
std::vector<double> Times(const kw_matrix& matrix, int64_t rows,
                          const std::vector<double>& vector) {
  std::vector<double> product(rows);
  const int64_t columns = vector.size();
  WithFloat(matrix.dtype, matrix.data, [&](const auto* data) {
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

}  // namespace

GemmReference::GemmReference(const Product& args) : args_(args) {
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
  double value = args_.beta == 0 ? 0 : args_.beta * ValueAt(args_.c, row, column);
  double squares = value * value;
  for (int64_t i = 0; i < args_.k; ++i) {
    const double term = args_.alpha * ValueAt(args_.a, row, i) * ValueAt(args_.b, i, column);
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
    const double actual = ValueAt(args_.c, row, column);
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

}  // namespace kw::bench
