// What the CPU that runs this process offers.
#pragma once

#include <string>

#include "kernels/cpu/isa.h"

namespace kw::cpu {

// Why these features cannot be used, or null if they can. KERNELWORKS_MAX_ISA takes some away.
const char* WhyMissing(Features needs);

// Its design, and the widest instructions that may be used.
std::string KindOfCpu();

int64_t L2CacheBytes();

// The count that a launch asks for, else the environment's, the pool's or the machine's.
int ThreadsAllowed(const kw_launch& launch);

// Rounds to nearest and keeps subnormal numbers while it lives, whatever the thread had chosen, so
// that a result depends on the arguments alone.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint();
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint();

 private:
  uint32_t saved_;
};

}  // namespace kw::cpu
