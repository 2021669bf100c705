// Which queries a block of threads owns, and which keys they see.
#ifndef KERNELS_OPS_ATTENTION_CUDA_TASK_H_
#define KERNELS_OPS_ATTENTION_CUDA_TASK_H_

#include <climits>
#include <cmath>

#include "kernels/cuda/ptx.h"
#include "kernels/ops/attention/cuda/instance.h"
#include "kernels/ops/attention/sight.h"

namespace kw::cuda {

using Stretch = BasicSpan<int>;

KW_DEVICE int Least(int a, int b) { return a < b ? a : b; }
KW_DEVICE int Most(int a, int b) { return a < b ? b : a; }

// From units of the softcap into base 2.
KW_DEVICE float Softcapped(const AttentionParams& params, float score) {
  return ptx::RoundedProduct(tanhf(score) * params.softcap, float(M_LOG2E));
}

// One tile of queries of one head. It lives in shared memory: the registers are all taken.
struct Task {
  const uint16_t *q, *k, *v;  // The head's first rows.
  uint16_t* out;
  float* lse;
  int64_t listed;  // Where its row of sabi starts.
  Stretch queries;
  BasicSight<int> sight;
  int batch, head, kv_head;
  bool may_have_gaps;  // Keys of sight.some that no query sees.
};

KW_DEVICE Stretch FromLaneXor(Stretch stretch, int mask) {
  return {ptx::ShuffleXor(stretch.first, mask), ptx::ShuffleXor(stretch.end, mask)};
}

// A whole warp calls this. Its lanes take neighbouring queries, whose keys usually overlap.
template <int kQueries>
KW_DEVICE void Look(const kw_attention_forward_args& args, Task& task) {
  BasicSight<int> sight = {{0, 0}, {0, INT_MAX}};
  int gaps = 0;
  const auto add = [&](BasicSight<int> more) {
    const Stretch shared = sight.some & more.some;
    gaps |= !sight.some.empty() && !more.some.empty() && shared.end < shared.first;
    sight = sight + more;
  };
  const int first = task.queries.first + ptx::Lane() * (kQueries / 32);
  for (int query = first; query < Least(first + kQueries / 32, task.queries.end); ++query) {
    const Stretch keys = KeysInSight(args, task.batch, query);
    add({keys, keys});
  }
  for (int mask = 1; mask < 32; mask *= 2) {
    add({FromLaneXor(sight.some, mask), FromLaneXor(sight.all, mask)});
    gaps |= ptx::ShuffleXor(gaps, mask);
  }
  task.sight = sight;
  task.may_have_gaps = gaps;
}

// A whole warp calls this.
template <int kQueries>
KW_DEVICE Task TaskOfThisBlock(const AttentionParams& params) {
  const Pattern& pattern = params.pattern;
  const kw_attention_forward_args& args = pattern.args;
  const int position = ptx::BlockIndex() / params.tiles_per_row;
  const int place = position % pattern.rows_per_head;
  // With no order given, a causal mask makes each head's last rows its heaviest.
  const int row = params.order ? params.order[position]
                               : position - place + (pattern.rows_per_head - 1 - place);
  const int row_start = row % pattern.rows_per_head * args.block_q;
  const int first = row_start + ptx::BlockIndex() % params.tiles_per_row * kQueries;
  const int flat_head = row / pattern.rows_per_head, heads = args.heads;

  Task task;
  task.queries = {first, Least(first + kQueries, Least(row_start + args.block_q, args.s_q))};
  task.batch = flat_head / heads;
  task.head = flat_head % heads;
  task.kv_head = task.head / (heads / int(args.kv_heads));
  const auto start = [&](const kw_tensor& tensor, int head) {
    return static_cast<uint16_t*>(tensor.data) +
           (task.batch * tensor.batch_stride + head * tensor.head_stride);
  };
  task.q = start(args.q, task.head);
  task.k = start(args.k, task.kv_head);
  task.v = start(args.v, task.kv_head);
  task.out = start(args.out, task.head);
  task.lse = args.lse ? args.lse + flat_head * args.s_q : nullptr;
  task.listed = RowOffset(args.sabi, task.batch, task.head, row % pattern.rows_per_head);
  Look<kQueries>(args, task);
  return task;
}

// Walks the keys that a task's queries see, a tile at a time. A whole warp walks together.
//
// A row of sabi ends at its first entry that is outside the grid, as padding is, or that does not
// ascend. So no list can lead out of bounds. A tile holds no key that is hidden from every query,
// since such a value may be NaN, which a weight of 0 would not cancel.
template <int kKeys>
class KeyWalk {
 public:
  KW_DEVICE KeyWalk(const Pattern& pattern, const Task& task)
      : rest_(pattern.key_blocks ? Stretch{0, 0} : task.sight.some) {}

  // Empty at the end, and from then on.
  KW_DEVICE Stretch Next(const Pattern& pattern, const Task& task) {
    while (true) {
      const Stretch seen = task.may_have_gaps ? FirstSeen(pattern.args, task) : rest_;
      if (!seen.empty()) {
        rest_.first = Least(seen.first + kKeys, seen.end);
        return {seen.first, rest_.first};
      }
      if (column_ == pattern.width) return {0, 0};
      const kw_array& sabi = pattern.args.sabi;
      const unsigned block = EntryOf(sabi, task.listed + column_ * sabi.column_stride);
      if (block >= unsigned(pattern.key_blocks)) return {0, 0};
      const int first = block * pattern.args.block_kv;
      if (first < rest_.end || first >= task.sight.some.end) return {0, 0};
      rest_ = Stretch{first, first + pattern.args.block_kv} & task.sight.some;
      ++column_;
    }
  }

 private:
  // Of the parts of `rest_` that single queries see, the earliest, and of those the longest.
  KW_DEVICE Stretch FirstSeen(const kw_attention_forward_args& args, const Task& task) const {
    Stretch best = {INT_MAX, 0};
    const auto consider = [&best](Stretch keys) {
      if (keys.empty() || keys.first > best.first) return;
      best = {keys.first, keys.first < best.first ? keys.end : Most(keys.end, best.end)};
    };
    KW_ROLLED
    for (int query = task.queries.first + ptx::Lane(); query < task.queries.end; query += 32) {
      consider(KeysInSight(args, task.batch, query) & rest_);
    }
    KW_ROLLED
    for (int mask = 1; mask < 32; mask *= 2) consider(FromLaneXor(best, mask));
    return {ptx::SameInWarp(best.first), ptx::SameInWarp(best.end)};
  }

  Stretch rest_;  // Of the current block.
  int column_ = 0;
};

}  // namespace kw::cuda

#endif  // KERNELS_OPS_ATTENTION_CUDA_TASK_H_
