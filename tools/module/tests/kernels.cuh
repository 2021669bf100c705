#include "kernels/cuda/author.h"

template <class Call, int kThreads>
__global__ void WriteCacheCuda(Call call) {
  auto* to = call.cache.row(call.slots(blockIdx.x));
  for (int64_t at = threadIdx.x; at < call.heads * call.size; at += kThreads) {
    const float key = ToFloat(call.keys(blockIdx.x, at / call.size, at % call.size));
    Assign(to + at, key * float(call.scale));
  }
}
