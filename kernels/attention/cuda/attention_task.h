// Which queries a block of threads owns, and which keys they see.
#ifndef KERNELS_ATTENTION_CUDA_ATTENTION_TASK_H_
#define KERNELS_ATTENTION_CUDA_ATTENTION_TASK_H_

#include "kernels/attention/cuda/instance.h"
#include "kernels/backends/cuda/ptx.h"

namespace kw::cuda {

KW_DEVICE int Least(int a, int b) { return a < b ? a : b; }

// Consecutive queries or keys. A count of 0 or less means none.
struct alignas(8) Span {
  int first, count;
};

// One tile of queries of one head. It lives in shared memory: the registers are all taken.
struct Task {
  const uint16_t *q, *k, *v;  // The head's first rows.
  uint16_t* out;
  float* lse;
  const uint16_t* listed;  // Its row of sabi.
  Span queries;
  int keys_seen;  // By the last query.
};

KW_DEVICE Task TaskOfThisBlock(const AttentionParams& params, int tile_queries) {
  const Pattern& pattern = params.pattern;
  const int position = ptx::BlockIndex() / params.tiles_per_row;
  const int place = position % pattern.rows_per_head;
  // When dense, a causal mask makes each head's last rows its heaviest.
  const int row = params.order ? params.order[position]
                               : position - place + (pattern.rows_per_head - 1 - place);
  const int row_start = row % pattern.rows_per_head * pattern.block_q;
  const int first = row_start + ptx::BlockIndex() % params.tiles_per_row * tile_queries;
  const int end = Least(first + tile_queries, Least(row_start + pattern.block_q, pattern.s_q));

  const int flat_head = row / pattern.rows_per_head;
  const int batch = flat_head / params.heads, head = flat_head % params.heads;
  const int kv_head = head / params.heads_per_kv_head;
  const auto start = [batch](const kw_tensor& tensor, int index) {
    return static_cast<uint16_t*>(tensor.data) +
           (batch * tensor.batch_stride + index * tensor.head_stride);
  };
  return {start(params.q, head),
          start(params.k, kv_head),
          start(params.v, kv_head),
          start(params.out, head),
          params.lse ? params.lse + int64_t{flat_head} * pattern.s_q : nullptr,
          pattern.sabi + int64_t{row} * pattern.columns,
          {first, end - first},
          Least(end + pattern.diagonal, pattern.s_kv)};
}

// Walks a task's keys, a tile at a time. Padding, like any other entry past the grid, starts beyond
// the last key and so ends the walk: no list can lead out of bounds.
class KeyWalk {
 public:
  KW_DEVICE KeyWalk(const Pattern& pattern, const Task& task)
      : end_(pattern.sabi ? 0 : task.keys_seen), upcoming_(Listed(pattern, task, 0)) {}

  KW_DEVICE Span Next(const Pattern& pattern, const Task& task, int tile_keys) {
    if (key_ >= end_) {
      if (!pattern.sabi) return {0, 0};
      key_ = upcoming_ * pattern.block_kv;
      end_ = Least(key_ + pattern.block_kv, task.keys_seen);
      upcoming_ = Listed(pattern, task, ++column_);  // Read a block early, to hide the latency.
    }
    const Span tile{key_, Least(tile_keys, end_ - key_)};
    key_ += tile_keys;
    return tile;
  }

 private:
  KW_DEVICE static int Listed(const Pattern& pattern, const Task& task, int column) {
    return column < pattern.columns ? task.listed[column] : KW_SABI_PADDING;
  }

  int column_ = 0, key_ = 0, end_, upcoming_;
};

}  // namespace kw::cuda

#endif  // KERNELS_ATTENTION_CUDA_ATTENTION_TASK_H_
