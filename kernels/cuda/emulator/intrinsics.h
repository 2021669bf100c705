// The plainest part of CUDA C++, for a host compiler. A grid and a block have one dimension.
#pragma once

#include <vector_functions.h>

#include <algorithm>
#include <cmath>

#include "kernels/cuda/emulator/block.h"

#undef __shared__
#undef __launch_bounds__
#define __shared__ static  // Blocks run one after another.
#define __launch_bounds__(...)
#define threadIdx (uint3{::kw::cuda::emulator::Here().thread, 0, 0})
#define blockIdx (uint3{::kw::cuda::emulator::Here().block, 0, 0})
#define blockDim (uint3{unsigned(::kw::cuda::emulator::Here().threads), 1, 1})
#define gridDim (uint3{::kw::cuda::emulator::Here().blocks, 1, 1})
#define __expf expf
#define __logf logf

constexpr int warpSize = 32;
using kw::cuda::emulator::SharedMemory;
using std::max;
using std::min;

template <class Value>
Value __shfl_xor_sync(unsigned mask, Value value, int bits) {
  using namespace kw::cuda::emulator;
  if (mask != 0xFFFFFFFF) Fault("it has only the collective instructions of a whole warp");
  return ShuffleXor(value, bits);
}
template <class Value>
Value __shfl_sync(unsigned mask, Value value, int lane) {
  return __shfl_xor_sync(mask, value, (threadIdx.x ^ lane) % 32);
}
template <class Value>
Value __shfl_down_sync(unsigned mask, Value value, int distance) {
  return __shfl_xor_sync(mask, value, threadIdx.x % 32 ^ (threadIdx.x % 32 + distance));
}
template <class Value>
Value __shfl_up_sync(unsigned mask, Value value, int distance) {
  return __shfl_down_sync(mask, value, -distance);
}

inline void __syncthreads() { kw::cuda::emulator::SyncBlock(); }
inline void __syncwarp(unsigned mask = 0xFFFFFFFF) { __shfl_xor_sync(mask, 0, 0); }

// A lane runs alone, so nothing can come between the load and the store.
template <class Value, class More>
Value atomicAdd(Value* to, More more) {
  const Value before = *to;
  return *to = before + more, before;
}
template <class Value>
Value __ldg(const Value* from) {
  return *from;
}
inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
inline float __fdividef(float value, float divisor) { return value / divisor; }
