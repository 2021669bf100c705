// A trace as a benchmark's list of cases.
#ifndef KERNELS_BENCH_REPLAY_H_
#define KERNELS_BENCH_REPLAY_H_

#include "kernels/bench/workload.h"

namespace kw::bench {

// For each distinct call of this workload and back end in the trace, the flags that repeat it.
std::vector<std::vector<std::string>> FlagsOfCalls(const std::string& path,
                                                   const Workload& workload, const char* backend);

}  // namespace kw::bench

#endif  // KERNELS_BENCH_REPLAY_H_
