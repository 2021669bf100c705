// Generated instances, as kernels of the registry.
#ifndef KERNELS_CUDA_KERNELS_H_
#define KERNELS_CUDA_KERNELS_H_

#include "kernels/cuda/instances.h"
#include "kernels/runtime/registry.h"

namespace kw::cuda {

class Gemm : public GemmKernel {
 public:
  Gemm(const char* name, const GemmInstance& instance) : GemmKernel(name), instance_(instance) {}

  const char* Refusal(const kw_gemm_args& args) const override;
  int Fitness(const kw_gemm_args& args) const override;
  void Run(const kw_gemm_args& args, const kw_options& options) const override;

 private:
  const GemmInstance instance_;
};

class Attention : public AttentionKernel {
 public:
  Attention(const char* name, const AttentionInstance& instance)
      : AttentionKernel(name), instance_(instance) {}

  const char* Refusal(const kw_attention_args& args) const override;
  int Fitness(const kw_attention_args& args) const override;
  void Run(const kw_attention_args& args, const kw_options& options) const override;

 private:
  const AttentionInstance instance_;
};

// Generated, each only if the library has kernels for that architecture.
void RegisterSm80Kernels(Registry& registry);
void RegisterSm90Kernels(Registry& registry);

}  // namespace kw::cuda

#endif  // KERNELS_CUDA_KERNELS_H_
