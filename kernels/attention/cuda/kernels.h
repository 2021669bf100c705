#ifndef KERNELS_ATTENTION_CUDA_KERNELS_H_
#define KERNELS_ATTENTION_CUDA_KERNELS_H_

#include "kernels/attention/cuda/instance.h"
#include "kernels/attention/op.h"
#include "kernels/backends/cuda/kernel.h"

namespace kw::cuda {

class AttentionKernel : public CudaKernel<Attention> {
 public:
  AttentionKernel(const char* name, const AttentionInstance& instance)
      : CudaKernel(name, instance.dtype, Architecture::kSm80), instance_(instance) {}

  const char* Refusal(const Args& args) const override;
  int Fitness(const Args& args) const override;
  size_t WorkspaceBytes(const Args& args, const kw_launch& launch) const override;
  void Run(const Args& args, const kw_launch& launch) const override;

 private:
  const AttentionInstance instance_;
};

}  // namespace kw::cuda

#endif  // KERNELS_ATTENTION_CUDA_KERNELS_H_
