// What the CPU that runs this process offers.
#ifndef KERNELS_CPU_MACHINE_H_
#define KERNELS_CPU_MACHINE_H_

#include "kernels/cpu/tiles.h"

namespace kw::cpu {

// Why an instruction set cannot be used, or null if it can. KERNELWORKS_MAX_ISA lowers the limit.
const char* WhyUnusable(const Isa& isa);

int64_t L2CacheBytes();

// The threads worth using for so many floating-point operations. `wanted` is kw_options::threads.
int ThreadsFor(double operations, int wanted);

}  // namespace kw::cpu

#endif  // KERNELS_CPU_MACHINE_H_
