// The interface of the NPU host model's libraries, for gemm_bench and the tests. Not public.
#ifndef KERNELS_OPS_GEMM_NPU_HOST_MODEL_H_
#define KERNELS_OPS_GEMM_NPU_HOST_MODEL_H_

#include "description.h"
#include "kernels/kernelworks.h"

// Every operand is dense, in the kernel's own dtype and layout.
struct kw_npu_args {
  int64_t m, n, k;
  const void *a, *b;
  void* c;
  // Running totals, as in CATLASS. Family 02 splits the rows of A and C and has one B for each
  // group. Family 08 splits K, and has one A, B and C for each group, one after another.
  int64_t groups;
  const int64_t* group_list;
  // Family 12: one factor for each column and one for each row, in the output's dtype.
  const void *scale, *per_token_scale;
  // Null, or room for the (row, column) of every tile, filled in the order of the visits.
  int64_t* tile_order;
};

struct kw_npu_counts {
  int64_t bytes_moved;  // To and from global memory.
  int64_t l1_to_l0_bytes;
  int64_t tiles;
};

extern "C" {
// Null past the last kernel. `description` may be null.
KW_API const char* kw_npu_kernel(size_t index, Catlass::StandIn::Description* description);
KW_API kw_status kw_npu_run(size_t index, const kw_npu_args* args, kw_npu_counts* counts);
KW_API const char* kw_npu_last_error();
}

#endif  // KERNELS_OPS_GEMM_NPU_HOST_MODEL_H_
