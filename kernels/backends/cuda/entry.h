// What device code offers to host code. Headers of this kind include nothing of the host's side, so
// that a change there recompiles no instance.
#ifndef KERNELS_BACKENDS_CUDA_ENTRY_H_
#define KERNELS_BACKENDS_CUDA_ENTRY_H_

#include "kernels/kernelworks.h"

namespace kw::cuda {

// As Features, what a kernel needs: capability 8.0 or later, or exactly 9.0.
enum class Architecture : uint32_t { kSm80 = 1, kSm90 = 2 };

// A __global__ function with one parameter, and the shape of its blocks.
template <class Params>
struct Entry {
  const void* function;
  int threads;
  int shared_bytes;
};

}  // namespace kw::cuda

#endif  // KERNELS_BACKENDS_CUDA_ENTRY_H_
