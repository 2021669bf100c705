// All that a CUDA kernel of an operator list needs. See docs/own-kernels.md.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime_api.h>

#include <cstring>

#include "kernels/runtime/view.h"

#ifdef __CUDACC__
__device__ __forceinline__ char* SharedMemory() {
  extern __shared__ __align__(16) char kw_shared_memory[];
  return kw_shared_memory;
}
#else
#include "kernels/cuda/emulator/intrinsics.h"
#endif

template <class Element>
__device__ inline float ToFloat(Element value) {
  return static_cast<float>(value);
}

template <class Element>
__device__ inline void Assign(Element* to, float value) {
  *to = static_cast<Element>(value);
}

// Every thread of the warp calls it, and gets the sum.
__device__ inline float SumOfWarp(float value) {
  for (int mask = 16; mask; mask /= 2) value += __shfl_xor_sync(0xFFFFFFFF, value, mask);
  return value;
}

// Every thread of the block calls it, and gets the sum.
__device__ inline float SumOfBlock(float value) {
  __shared__ float of_warps[32];
  value = SumOfWarp(value);
  __syncthreads();  // An earlier call may still be reading.
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  return SumOfWarp(threadIdx.x % 32 < blockDim.x / 32 ? of_warps[threadIdx.x % 32] : 0);
}

namespace kw::cuda {

template <class Call>
Call CallAt(const void* args) {
  Call call;
  std::memcpy(static_cast<void*>(&call), args, sizeof call);
  return call;
}

template <class Call>
void Start(void (*kernel)(Call), const void* args, int grid, int block, int shared, void* stream) {
  const Call call = CallAt<Call>(args);
#ifdef __CUDACC__
  if (shared > 48 << 10)
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
  kernel<<<grid, block, shared, static_cast<cudaStream_t>(stream)>>>(call);
#else
  static_cast<void>(stream);
  emulator::RunGrid(grid, block, shared, [&] { kernel(call); });
#endif
}

}  // namespace kw::cuda
