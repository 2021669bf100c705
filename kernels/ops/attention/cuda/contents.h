// The verdict on the values in sabi and key_range, which lie on the GPU.
#ifndef KERNELS_OPS_ATTENTION_CUDA_CONTENTS_H_
#define KERNELS_OPS_ATTENTION_CUDA_CONTENTS_H_

#include "kernels/cuda/device.h"
#include "kernels/ops/attention/op.h"

namespace kw::cuda {

class ContentsCheck {
 public:
  explicit ContentsCheck(cudaStream_t stream);

  // What the checking kernels set if they find a fault.
  int* flag() const { return flag_; }
  void AfterTheKernels() { checked_.Record(stream_); }
  // Waits for them alone. Throws what the CPU library would.
  void Report(Attention::Args args) const;

 private:
  const cudaStream_t stream_;
  int* const flag_;
  Event checked_{cudaEventDisableTiming};
};

}  // namespace kw::cuda

#endif  // KERNELS_OPS_ATTENTION_CUDA_CONTENTS_H_
