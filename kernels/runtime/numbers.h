// Arithmetic on sizes.
#pragma once

#include <cstdint>

// These are static: each instruction set's files get a copy of their own, so that the linker cannot
// hand an AVX-512 copy to code that runs on any CPU.
namespace kw {

static constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0);
}
static constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}
static constexpr int64_t Min(int64_t a, int64_t b) { return a < b ? a : b; }
static constexpr int64_t Max(int64_t a, int64_t b) { return a < b ? b : a; }

// The length of the fewest equal steps, each at most `limit` and a multiple of `unit` where that
// fits, that cover `total`. Equal steps avoid a last block too thin to pay for its overhead.
static constexpr int64_t EvenStep(int64_t total, int64_t limit, int64_t unit) {
  if (total <= limit) return total;
  return Min(limit, RoundUp(CeilDiv(total, CeilDiv(total, limit)), unit));
}

}  // namespace kw
