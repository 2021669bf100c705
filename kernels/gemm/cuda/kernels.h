#ifndef KERNELS_GEMM_CUDA_KERNELS_H_
#define KERNELS_GEMM_CUDA_KERNELS_H_

#include "kernels/backends/cuda/kernel.h"
#include "kernels/gemm/cuda/instance.h"
#include "kernels/gemm/op.h"

namespace kw::cuda {

class GemmKernel : public CudaKernel<Gemm> {
 public:
  GemmKernel(const char* name, const GemmInstance& instance)
      : CudaKernel(name, instance.dtype, instance.architecture), instance_(instance) {}

  const char* Refusal(const Args& args) const override;
  int Fitness(const Args& args) const override;
  void Run(const Args& args, const kw_launch& launch) const override;

 private:
  void RunOne(const Product& product, void* stream) const;

  const GemmInstance instance_;
};

}  // namespace kw::cuda

#endif  // KERNELS_GEMM_CUDA_KERNELS_H_
