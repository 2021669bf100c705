// A cache tile is only data, so a kernel that was built stands for all that differ from it in that.
#ifndef KERNELS_CPU_RETILING_H_
#define KERNELS_CPU_RETILING_H_

#include "kernels/cpu/kernel.h"

namespace kw::cpu {

// `broken_rule` says which of the family's rules a cache tile breaks, or gives null.
Retiler RetilerOf(const Instance& built, AnyKernel* (*make)(const Instance&),
                  const char* (*broken_rule)(const int64_t* cache));

}  // namespace kw::cpu

#endif  // KERNELS_CPU_RETILING_H_
