#pragma once

#include "kernels/cuda/device.h"
#include "kernels/runtime/registry.h"

namespace kw::cuda {

template <class Op>
struct CudaKernel : Kernel<Op> {
  CudaKernel(const char* name, kw_dtype dtype, Architecture architecture)
      : Kernel<Op>(name, {SetOf(dtype), SetOf(dtype), KW_FP32, SetOf(dtype)},
                   Features(architecture)) {}
};

// Generated. Each is null unless the library has kernels for that architecture.
__attribute__((weak)) void RegisterSm80Kernels(Registry& registry);
__attribute__((weak)) void RegisterSm90Kernels(Registry& registry);

// An operation puts NVIDIA's own library at the head of this list, for the benchmarks.
inline const Peer* newest_peer = nullptr;

}  // namespace kw::cuda
