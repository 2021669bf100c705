#ifndef KERNELS_BENCH_GEMM_CASE_H_
#define KERNELS_BENCH_GEMM_CASE_H_

#include <string>
#include <vector>

#include "kernels/bench/results.h"

namespace kw::bench {

struct GemmShape {
  int64_t m, n, k;
};

// Operands are spelt as the tuner does: "fp16:row".
inline Result GemmResult(const std::string& backend, const std::string& kernel, GemmShape shape,
                         const std::string& a, const std::string& b, const std::string& c) {
  Fields problem;
  problem.Number("m", shape.m).Number("n", shape.n).Number("k", shape.k);
  problem.Text("A", a).Text("B", b).Text("C", c);
  return {"gemm", backend, kernel, problem, 2.0 * shape.m * shape.n * shape.k};
}

// Verifies the Ascend kernels through the host model. The results have counts and no samples.
std::vector<Result> RunOnNpuModel(const Flags& flags, GemmShape shape);

}  // namespace kw::bench

#endif  // KERNELS_BENCH_GEMM_CASE_H_
