#ifndef KERNELS_ATTENTION_CUDA_INSTANCE_H_
#define KERNELS_ATTENTION_CUDA_INSTANCE_H_

#include "kernels/backends/cuda/entry.h"

namespace kw::cuda {

// A "row" is one row of sabi: a block of queries of one head. Rows are numbered through the batch.
struct Pattern {
  const uint16_t* sabi;  // Null when dense; block_q is then the kernel's own tile.
  int s_q, s_kv;
  int block_q, block_kv;
  int rows_per_head, columns;
  int diagonal;  // Query i sees the keys up to i + diagonal.
};

struct AttentionParams {
  kw_tensor q, k, v, out;
  float* lse;
  Pattern pattern;
  const int* order;  // The rows, heaviest first. Null when dense.
  int heads, heads_per_kv_head;
  int tiles_per_row;
  float base2_scale;
};

struct AttentionInstance {
  kw_dtype dtype;
  int head_size, queries, keys;
  Entry<AttentionParams> entry;
};

struct RowOrderParams {
  Pattern pattern;
  int rows;
  uint8_t* weights;
  int* order;
  int* malformed;  // Null, or set to 1 if sabi breaks its format.
};

Entry<RowOrderParams> WeighRowsEntry();  // One warp for each row.
Entry<RowOrderParams> SortRowsEntry();   // One block.

}  // namespace kw::cuda

#endif  // KERNELS_ATTENTION_CUDA_INSTANCE_H_
