// Verifies the Ascend kernels through the host model.
#ifndef KERNELS_OPS_GEMM_NPU_BENCHMARK_H_
#define KERNELS_OPS_GEMM_NPU_BENCHMARK_H_

#include "kernels/bench/workload.h"

namespace kw::bench {

constexpr char kNpuModel[] = "npu-model";

std::vector<std::function<std::vector<Result>()>> NpuModelRounds(const Flags& flags);
void ShowCounts(const std::vector<Result>& round);

}  // namespace kw::bench

#endif  // KERNELS_OPS_GEMM_NPU_BENCHMARK_H_
