#ifndef KERNELS_OPS_GEMM_CUDA_KERNELS_H_
#define KERNELS_OPS_GEMM_CUDA_KERNELS_H_

#include "kernels/cuda/kernel.h"
#include "kernels/ops/gemm/cuda/instance.h"

namespace kw::cuda {

// As a GEMM kernel, and under the same name as a linear layer's.
void AddInstance(Registry& registry, const char* name, const GemmInstance& instance,
                 OptionNames options);

}  // namespace kw::cuda

#endif  // KERNELS_OPS_GEMM_CUDA_KERNELS_H_
