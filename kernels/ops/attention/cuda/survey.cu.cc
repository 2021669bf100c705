// Checks sabi and key_range, and orders the rows of sabi, heaviest first. Framed and causal rows
// differ greatly in weight; started last, a heavy one would leave the rest of the GPU idle.
#include "kernels/ops/attention/cuda/task.h"

namespace kw::cuda {

constexpr int kSurveyThreads = 256;
constexpr int kSortWarps = 32;

// Two weights for each doubling. Rows of about one size stay in their given order,
// so that blocks that run together share a head, and its keys in the L2 cache.
KW_DEVICE int WeightOf(int blocks) {
  if (blocks < 2) return 0;
  const int exponent = 31 - ptx::LeadingZeros(blocks);
  return 2 * exponent + (blocks >> (exponent - 1) & 1);
}

KW_KERNEL(kSurveyThreads) CheckRanges(KW_PARAMETER(SurveyParams) params) {
  const kw_attention_forward_args& args = params.pattern.args;
  const int index = ptx::BlockIndex() * kSurveyThreads + ptx::ThreadIndex(), s_q = args.s_q;
  if (index >= params.count) return;
  const int64_t row = RowOffset(args.key_range, index / s_q, 0, index % s_q);
  for (int side = 0; side < 2; ++side) {
    const int64_t bound = EntryOf(args.key_range, row + side * args.key_range.column_stride);
    if (bound < 0 || bound > args.s_kv) *params.malformed = 1;
  }
}

KW_KERNEL(kSurveyThreads) WeighRows(KW_PARAMETER(SurveyParams) params) {
  const Pattern& pattern = params.pattern;
  const kw_attention_forward_args& args = pattern.args;
  const int row = ptx::BlockIndex() * (kSurveyThreads / 32) + ptx::ThreadIndex() / 32;
  if (row >= params.count) return;
  const int flat_head = row / pattern.rows_per_head, place = row % pattern.rows_per_head;
  const int heads = args.heads, batch = flat_head / heads, first = place * args.block_q;
  // As the block's first and last queries see them, which is near enough for a weight.
  const Stretch seen = KeysInSight(args, batch, first) |
                       KeysInSight(args, batch, Least(first + args.block_q, args.s_q) - 1);
  const int64_t listed = RowOffset(args.sabi, batch, flat_head % heads, place);
  const auto entry = [&](int column) {
    return int(EntryOf(args.sabi, listed + column * args.sabi.column_stride));
  };
  const int padding = args.sabi.dtype == KW_UINT16 ? KW_SABI_PADDING : -1;
  int blocks = 0;
  for (int column = ptx::Lane(); column < pattern.width; column += 32) {
    const int block = entry(column);
    if (block == padding) continue;
    const bool ascends = column == 0 || (entry(column - 1) != padding && entry(column - 1) < block);
    if (ascends && block >= 0 && block < pattern.key_blocks) {
      blocks += !(Stretch{block * args.block_kv, (block + 1) * args.block_kv} & seen).empty();
    } else if (params.malformed) {
      *params.malformed = 1;
    }
  }
  for (int mask = 16; mask; mask /= 2) blocks += ptx::ShuffleXor(blocks, mask);
  if (ptx::Lane() == 0) params.weights[row] = Least(WeightOf(blocks), 31);
}

// A stable counting sort. Each warp takes a slice of the rows, and each of its lanes one weight.
KW_KERNEL(32 * kSortWarps) SortRows(KW_PARAMETER(SurveyParams) params) {
  int* const counts = reinterpret_cast<int*>(ptx::SharedMemory());
  const int warp = ptx::ThreadIndex() / 32, weight = ptx::ThreadIndex() % 32;
  const int first = int64_t{params.count} * warp / kSortWarps;
  const int end = int64_t{params.count} * (warp + 1) / kSortWarps;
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

Entry<SurveyParams> CheckRangesEntry() {
  return {reinterpret_cast<const void*>(&CheckRanges), kSurveyThreads, 0};
}

Entry<SurveyParams> WeighRowsEntry() {
  return {reinterpret_cast<const void*>(&WeighRows), kSurveyThreads, 0};
}

Entry<SurveyParams> SortRowsEntry() {
  return {reinterpret_cast<const void*>(&SortRows), 32 * kSortWarps, 32 * kSortWarps * sizeof(int)};
}

}  // namespace kw::cuda
