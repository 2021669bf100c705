#ifndef KERNELS_OPS_LINEAR_CPU_LEAVES_H_
#define KERNELS_OPS_LINEAR_CPU_LEAVES_H_

#include "kernels/ops/gemm/cpu/tiles.h"

namespace kw::cpu {

struct LinearLeaves {
  // Applies an epilogue to sums in memory. Their rows are whole vectors.
  void (*finish)(const Epilogue& epilogue, const float* sums, int64_t ld, int64_t rows);
};

}  // namespace kw::cpu

#endif  // KERNELS_OPS_LINEAR_CPU_LEAVES_H_
