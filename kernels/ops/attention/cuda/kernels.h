#ifndef KERNELS_OPS_ATTENTION_CUDA_KERNELS_H_
#define KERNELS_OPS_ATTENTION_CUDA_KERNELS_H_

#include "kernels/cuda/kernel.h"
#include "kernels/ops/attention/cuda/instance.h"

namespace kw::cuda {

void AddInstance(Registry& registry, const char* name, const AttentionInstance& instance,
                 OptionNames options);

}  // namespace kw::cuda

#endif  // KERNELS_OPS_ATTENTION_CUDA_KERNELS_H_
