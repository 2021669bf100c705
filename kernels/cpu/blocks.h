// What GEMM and attention share: scratch memory, and a block product made of register tiles.
#ifndef KERNELS_CPU_BLOCKS_H_
#define KERNELS_CPU_BLOCKS_H_

#include <array>

#include "kernels/cpu/tiles.h"
#include "kernels/runtime/buffer.h"

namespace kw::cpu {

inline Buffer& ThreadScratch() {
  thread_local Buffer buffer;
  return buffer;
}

// What a call packs for all its threads to read. It is kept between calls, as fresh pages are slow,
// so callers take only about kSharedFloats of it.
constexpr int64_t kSharedFloats = 4 << 20;
inline Buffer& SharedScratch() {
  thread_local Buffer buffer;
  return buffer;
}

// Aligned arrays of the given lengths, valid until this thread asks again.
template <class... Lengths>
std::array<float*, sizeof...(Lengths)> Scratch(Lengths... lengths) {
  constexpr int64_t kAlignment = kCacheLine / sizeof(float);
  float* next = ThreadScratch().Reserve<float>((RoundUp(lengths, kAlignment) + ...));
  const auto take = [&](int64_t length) {
    next += RoundUp(length, kAlignment);
    return next - RoundUp(length, kAlignment);
  };
  return {take(lengths)...};
}

// A row length that keeps successive rows in different cache sets.
inline int64_t Staggered(int64_t length) {
  constexpr int64_t kLine = kCacheLine / sizeof(float);
  return (CeilDiv(length, kLine) | 1) * kLine;
}

// The rows to take next. The last two tiles share what is left, as one very short tile would
// have too few accumulators to hide the latency of a multiply-add.
inline int64_t NextRows(int64_t remaining, int64_t tile_rows) {
  if (remaining <= tile_rows) return remaining;
  return remaining < 2 * tile_rows ? (remaining + 1) / 2 : tile_rows;
}

inline PanelFunction FunctionFor(const PanelTile& tile, int lanes, int64_t rows, int64_t columns) {
  const int shift = __builtin_ctz(lanes);
  return tile.functions[(rows - 1) * (tile.columns >> shift) + ((columns - 1) >> shift)];
}

}  // namespace kw::cpu

#endif  // KERNELS_CPU_BLOCKS_H_
