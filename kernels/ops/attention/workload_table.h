#pragma once

#include "kernels/bench/workload.h"

namespace kw::bench {

// The implementation of a row that runs without an index list.
constexpr char kDense[] = "dense";

// The table of Ascend's attention benchmarks, which has one kernel for each case. With --kernels,
// the usual tables.
std::unique_ptr<Presenter> AttentionTable(const Flags& flags);

}  // namespace kw::bench
