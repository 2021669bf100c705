// What device code offers to host code. Kept apart, so that a change to the host's side
// recompiles no instance.
#ifndef KERNELS_CUDA_INSTANCES_H_
#define KERNELS_CUDA_INSTANCES_H_

#include <cstdint>

#include "kernels/kernelworks.h"

namespace kw::cuda {

// A __global__ function with one parameter, and the shape of its blocks.
template <class Params>
struct Entry {
  const void* function;
  int threads;
  int shared_bytes;
};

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

// C has contiguous rows. A stride is that of the axis that is not contiguous.
struct GemmParams {
  int m, n, k;
  float alpha, beta;
  const void *a, *b;
  void* c;
  int64_t a_stride, b_stride, c_stride;
};

enum class Layout { kRow, kColumn };
enum class Architecture { kSm80, kSm90 };

struct GemmInstance {
  Architecture architecture;
  kw_dtype dtype;
  Layout a, b;
  int tile_m, tile_n;
  int alignment;  // In elements.
  int shared_bytes;
  // Returns null, or why the launch failed.
  const char* (*launch)(const GemmParams& params, int device, int multiprocessors, void* stream);
};

struct ScaleParams {
  kw_matrix c;
  int64_t m, n;
  float beta;
  int blocks;
};

Entry<ScaleParams> ScaleEntry(kw_dtype dtype);

}  // namespace kw::cuda

#endif  // KERNELS_CUDA_INSTANCES_H_
