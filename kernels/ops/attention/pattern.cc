#include "kernels/ops/attention/pattern.h"

#include <algorithm>

#include "kernels/runtime/error.h"
#include "kernels/runtime/numbers.h"
#include "kernels/runtime/random.h"

namespace kw {

Frame Frame::Default(int64_t block_q, int64_t block_kv) {
  constexpr int64_t kTokens = 3600;
  return {CeilDiv(kTokens, block_kv), 1, CeilDiv(kTokens, block_q), 1};
}

Sparsity Sparsity::Parse(const std::string& text) {
  std::string digits = text;
  int64_t denominator = 1;
  const size_t point = text.find('.');
  if (point != std::string::npos) digits.erase(point, 1);
  const bool decimal = !digits.empty() && digits.size() <= 18 &&
                       digits.find_first_not_of("0123456789") == std::string::npos;
  for (size_t place = point; decimal && place < digits.size(); ++place) denominator *= 10;
  Require(decimal && std::stoll(digits) <= denominator,
          "sparsity: expected a decimal from 0 to 1, not '", text, "'");
  return {std::stoll(digits), denominator};
}

Pattern::Pattern(int64_t rows, int64_t columns, Sparsity sparsity, Frame frame)
    : rows_(rows), columns_(columns), frame_(sparsity.numerator ? frame : Frame{}) {
  const auto [left, right, top, bottom] = frame_;
  Require(rows >= 1 && rows <= INT32_MAX && columns >= 1 && columns <= KW_SABI_PADDING,
          "a grid of ", rows, "x", columns, " blocks is empty or too large for an index list");
  Require(std::min({left, right, top, bottom}) >= 0 && std::max(left, right) <= columns &&
              std::max(top, bottom) <= rows,
          "frame: a side lies outside the grid of ", rows, "x", columns, " blocks");
  partial_rows_ = rows - Min(rows, top + bottom);
  free_columns_ = columns - Min(columns, left + right);
  framed_ = rows * columns - partial_rows_ * free_columns_;
  const int64_t budget = static_cast<__int128>(rows * columns) *
                         (sparsity.denominator - sparsity.numerator) / sparsity.denominator;
  Require(framed_ <= budget, "frame: it keeps ", framed_, " of ", rows * columns,
          " blocks, and sparsity ", sparsity.value(), " allows ", budget);
  extra_ = partial_rows_ ? CeilDiv(budget - framed_, partial_rows_) : 0;
}

void Pattern::Fill(uint16_t* sabi, int64_t heads, uint64_t seed) const {
  Random random(seed);
  for (int64_t index = 0; index < heads * rows_; ++index, sabi += columns_) {
    const int64_t row = index % rows_;
    const bool whole = row < frame_.top || row >= rows_ - frame_.bottom;
    uint16_t* next = sabi;
    // Taking each column with chance wanted / remaining is a uniform draw, already in order.
    int64_t wanted = extra_, remaining = free_columns_;
    for (int64_t column = 0; column < columns_; ++column) {
      const bool forced = whole || column < frame_.left || column >= columns_ - frame_.right;
      if (!forced && random.Below(remaining--) >= wanted) continue;
      wanted -= !forced;
      *next++ = column;
    }
    std::fill(next, sabi + columns_, KW_SABI_PADDING);
  }
}

}  // namespace kw
