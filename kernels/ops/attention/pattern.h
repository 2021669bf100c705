// Random block-sparse patterns, as index lists.
#pragma once

#include <cstdint>
#include <string>

namespace kw {

// Blocks that are always kept: the first and last columns of every row, and the first and last
// rows whole.
struct Frame {
  int64_t left = 0, right = 0, top = 0, bottom = 0;

  // About 3600 tokens on the left and at the top, and one block on the other sides.
  static Frame Default(int64_t block_q, int64_t block_kv);
};

// The share of blocks dropped, exactly: in doubles, 100 * (1 - 0.9) rounds down to 9.
struct Sparsity {
  int64_t numerator, denominator;

  // From a decimal such as "0.9". Throws kw::Error.
  static Sparsity Parse(const std::string& text);
  double value() const { return double(numerator) / denominator; }
};

// The frame is paid for out of the budget. Every other row then gets the same number of blocks.
class Pattern {
 public:
  // Throws kw::Error when the frame does not fit the grid or the budget.
  Pattern(int64_t rows, int64_t columns, Sparsity sparsity, Frame frame);

  int64_t framed_blocks() const { return framed_; }
  int64_t extra_per_row() const { return extra_; }
  int64_t kept_blocks() const { return framed_ + extra_ * partial_rows_; }
  double achieved_sparsity() const { return 1 - double(kept_blocks()) / (rows_ * columns_); }

  // Fills [heads][rows][columns]. Every head gets a pattern of its own.
  void Fill(uint16_t* sabi, int64_t heads, uint64_t seed) const;

 private:
  int64_t rows_, columns_;
  Frame frame_;
  int64_t partial_rows_, free_columns_, framed_, extra_;
};

}  // namespace kw
