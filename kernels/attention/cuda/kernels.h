#ifndef KERNELS_ATTENTION_CUDA_KERNELS_H_
#define KERNELS_ATTENTION_CUDA_KERNELS_H_

#include "kernels/attention/cuda/instance.h"
#include "kernels/backends/cuda/kernel.h"

namespace kw::cuda {

void AddInstance(Registry& registry, const char* name, const AttentionInstance& instance);

}  // namespace kw::cuda

#endif  // KERNELS_ATTENTION_CUDA_KERNELS_H_
