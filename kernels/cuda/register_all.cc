// The generator runs once for each architecture. cuda_kernel_library says which were generated.
#include "kernels/cuda/kernel.h"

void kw::RegisterAllKernels(Registry& registry) {
#ifdef KW_HAS_SM90
  cuda::RegisterSm90Kernels(registry);
#endif
#ifdef KW_HAS_SM80
  cuda::RegisterSm80Kernels(registry);
#endif
}
