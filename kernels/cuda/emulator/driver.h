// What the emulated driver keeps.
#pragma once

#include <cuda.h>

#include <set>

namespace kw::cuda::emulator {

// The contents of a tensor map: what the driver was asked for. Elements have 16 bits.
struct Boxes {
  const char* data;
  uint32_t rank, sizes[5], box[5];
  uint64_t strides[5];  // In bytes.
  CUtensorMapSwizzle swizzle;
};

// The kernels that nvcc compiled. Launching one does nothing, so only the host code around it runs.
__attribute__((init_priority(101))) inline std::set<const void*> machine_code;

}  // namespace kw::cuda::emulator
