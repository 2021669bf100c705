#ifndef KERNELS_GEMM_CUDA_KERNELS_H_
#define KERNELS_GEMM_CUDA_KERNELS_H_

#include "kernels/backends/cuda/kernel.h"
#include "kernels/gemm/cuda/instance.h"

namespace kw::cuda {

// As a GEMM kernel, and under the same name as a linear layer's.
void AddInstance(Registry& registry, const char* name, const GemmInstance& instance);

}  // namespace kw::cuda

#endif  // KERNELS_GEMM_CUDA_KERNELS_H_
