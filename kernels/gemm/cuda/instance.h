#ifndef KERNELS_GEMM_CUDA_INSTANCE_H_
#define KERNELS_GEMM_CUDA_INSTANCE_H_

#include "kernels/backends/cuda/entry.h"

namespace kw::cuda {

// C has contiguous rows. A stride is that of the axis that is not contiguous.
struct GemmParams {
  int m, n, k;
  float alpha, beta;
  const void *a, *b;
  void* c;
  int64_t a_stride, b_stride, c_stride;
};

enum class Layout { kRow, kColumn };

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

#endif  // KERNELS_GEMM_CUDA_INSTANCE_H_
