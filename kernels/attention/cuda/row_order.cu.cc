// Checks sabi and orders its rows, heaviest first. Framed and causal rows differ greatly in weight;
// started last, a heavy one would leave the rest of the GPU idle.
#include "kernels/attention/cuda/instance.h"
#include "kernels/backends/cuda/ptx.h"

namespace kw::cuda {

constexpr int kWeighThreads = 256;
constexpr int kSortWarps = 32;

// From 0 to 31: two weights for each doubling. Rows of about one size stay in their given order,
// so that blocks that run together share a head, and its keys in the L2 cache.
KW_DEVICE int WeightOf(int blocks) {
  if (blocks < 2) return 0;
  const int exponent = 31 - ptx::LeadingZeros(blocks);
  return 2 * exponent + (blocks >> (exponent - 1) & 1);
}

KW_KERNEL(kWeighThreads) WeighRows(KW_PARAMETER(RowOrderParams) params) {
  const Pattern& pattern = params.pattern;
  const int row = ptx::BlockIndex() * (kWeighThreads / 32) + ptx::ThreadIndex() / 32;
  if (row >= params.rows) return;
  const uint16_t* const listed = pattern.sabi + int64_t{row} * pattern.columns;
  const int keys_seen = (row % pattern.rows_per_head + 1) * pattern.block_q + pattern.diagonal;
  int blocks = 0;
  bool malformed = false;
  for (int column = ptx::ThreadIndex() % 32; column < pattern.columns; column += 32) {
    const int block = listed[column], previous = column ? listed[column - 1] : -1;
    if (block == KW_SABI_PADDING) continue;
    malformed |= block <= previous || block >= pattern.columns;
    blocks += block * pattern.block_kv < keys_seen;
  }
  if (malformed && params.malformed) *params.malformed = 1;
  for (int mask = 16; mask; mask /= 2) blocks += ptx::ShuffleXor(blocks, mask);
  if (ptx::ThreadIndex() % 32 == 0) params.weights[row] = WeightOf(blocks);
}

// A stable counting sort. Each warp takes a slice of the rows, and each of its lanes one weight.
KW_KERNEL(32 * kSortWarps) SortRows(KW_PARAMETER(RowOrderParams) params) {
  int* const counts = reinterpret_cast<int*>(ptx::SharedMemory());
  const int warp = ptx::ThreadIndex() / 32, weight = ptx::ThreadIndex() % 32;
  const int first = int64_t{params.rows} * warp / kSortWarps;
  const int end = int64_t{params.rows} * (warp + 1) / kSortWarps;
  int count = 0;
  for (int row = first; row < end; ++row) count += params.weights[row] == weight;
  counts[32 * warp + weight] = count;
  ptx::SyncBlock();

  int total = 0, position = 0;
  for (int other = 0; other < kSortWarps; ++other) {
    total += counts[32 * other + weight];
    if (other < warp) position += counts[32 * other + weight];
  }
  // Adds the totals of all heavier weights, doubling the range of lanes that `total` covers.
  for (int mask = 1; mask < 32; mask *= 2) {
    const int neighbours = ptx::ShuffleXor(total, mask);
    if (!(weight & mask)) position += neighbours;
    total += neighbours;
  }
  for (int row = first; row < end; ++row) {
    if (params.weights[row] == weight) params.order[position++] = row;
  }
}

Entry<RowOrderParams> WeighRowsEntry() {
  return {reinterpret_cast<const void*>(&WeighRows), kWeighThreads, 0};
}

Entry<RowOrderParams> SortRowsEntry() {
  return {reinterpret_cast<const void*>(&SortRows), 32 * kSortWarps, 32 * kSortWarps * sizeof(int)};
}

}  // namespace kw::cuda
