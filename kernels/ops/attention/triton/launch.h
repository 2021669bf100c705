#pragma once

#include "kernels/ops/attention/op.h"
#include "kernels/triton/kernel.h"

namespace kw::triton {

// A task has `tile` rows of its own, and meets those of the other side `step` at a time.
struct Tiling {
  kw_dtype dtype;
  int head_size, tile, step;
  int64_t shared_bytes;
};

Kernel<Attention>* Forward(const Instance& instance, const Tiling& tiling);
Kernel<Attention>* Decode(const Instance& instance, const Tiling& tiling);
Kernel<AttentionBackward>* Backward(const Instance& instance, const Tiling& tiling);

}  // namespace kw::triton
