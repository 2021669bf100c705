#pragma once

#include "kernels/cuda/entry.h"

namespace kw::cuda {

// C = activation(alpha * A * B + beta * C + bias). C has contiguous rows, and a stride is that of
// the axis that is not contiguous. No size is 0.
struct GemmParams {
  int m, n, k;
  float alpha, beta;
  const void *a, *b;
  void* c;
  int64_t a_stride, b_stride, c_stride;
  const void* bias;  // Null, or n contiguous elements. With it, beta is 0.
  kw_activation activation;
};

enum class Layout { kRow, kColumn };

struct GemmInstance {
  Architecture architecture;
  kw_dtype dtype;
  Layout a, b;
  int tile_m, tile_n;
  int alignment, c_alignment;  // In elements: of pointers, strides and contiguous sizes.
  // Our own kernels take a block for each tile. CUTLASS's state only their shared memory here.
  Entry<GemmParams> entry;
  // For CUTLASS's. Returns null, or why the launch failed.
  const char* (*launch)(const GemmParams& params, int device, int multiprocessors, void* stream);
};

// As a GEMM kernel, and under the same name as a linear layer's.
void AddInstance(Registry& registry, const char* name, const GemmInstance& instance,
                 OptionNames options);

// Fills `to`, with zeros wherever `from` has no element.
struct CopyParams {
  kw_matrix from, to;
  int from_rows, from_columns, to_rows, to_columns;
};

constexpr int kCopyTileSide = 64;
Entry<CopyParams> CopyEntry(kw_dtype dtype);  // One block for each tile of `to`.

}  // namespace kw::cuda
