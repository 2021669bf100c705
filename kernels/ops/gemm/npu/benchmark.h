// Verifies the Ascend kernels through the host model.
#pragma once

#include "kernels/bench/workload.h"

namespace kw::bench {

constexpr char kNpuModel[] = "npu-model";

std::vector<std::function<std::vector<Result>()>> NpuModelRounds(const Flags& flags);
void ShowCounts(const std::vector<Result>& round);

}  // namespace kw::bench
