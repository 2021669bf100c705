#ifndef KERNELS_BACKENDS_CUDA_KERNEL_H_
#define KERNELS_BACKENDS_CUDA_KERNEL_H_

#include "kernels/backends/cuda/entry.h"
#include "kernels/runtime/registry.h"

namespace kw::cuda {

template <class Op>
struct CudaKernel : Kernel<Op> {
  CudaKernel(const char* name, kw_dtype dtype, Architecture architecture)
      : Kernel<Op>(name, {SetOf(dtype), KW_FP32, SetOf(dtype)}, Features(architecture)) {}
};

// Generated, each only if the library has kernels for that architecture.
void RegisterSm80Kernels(Registry& registry);
void RegisterSm90Kernels(Registry& registry);

// NVIDIA's own library, for the benchmarks.
extern const Peer kVendorPeer;

}  // namespace kw::cuda

#endif  // KERNELS_BACKENDS_CUDA_KERNEL_H_
