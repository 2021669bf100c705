#ifndef KERNELS_OPS_LINEAR_PROBLEM_H_
#define KERNELS_OPS_LINEAR_PROBLEM_H_

#include <optional>

#include "kernels/bench/problem.h"
#include "kernels/ops/linear/op.h"

namespace kw::bench {

struct LinearCase {
  int64_t m, n, k;
  kw_dtype dtype, out_dtype;
  bool packed = true;
  kw_activation activation = KW_IDENTITY;
  bool bias = false, scales = false;
  bool x_column_major = false, weight_column_major = false;
  int64_t gap = 0;
  bool extreme = false;                       // Every int8 is -128.
  std::optional<kw_dtype> weight_dtype = {};  // Of a plain weight, if it is not that of x.
};

// Only the weight of a case matters.
class PackProblem : public Problem {
 public:
  PackProblem(const Device& device, const LinearCase& given);

  const void* Args(Side side) override;

  const Operand weight;
  std::optional<Operand> packed;

 private:
  std::string Check() override;

  kw_pack_weight_args args_;
};

class LinearProblem : public Problem {
 public:
  LinearProblem(const Device& device, const LinearCase& given);

  const void* Args(Side side) override;

 private:
  struct Expected {
    int64_t row, column;
    double value, tolerance;
  };

  std::string Check() override;
  Expected ExpectedAt(int64_t row, int64_t column) const;

  const LinearCase case_;
  PackProblem weight_;
  const Operand x_, out_, bias_, x_scale_, weight_scale_;
  kw_linear_args args_;
  std::vector<Expected> expected_;  // The first check fills it, for all the kernels.
};

}  // namespace kw::bench

#endif  // KERNELS_OPS_LINEAR_PROBLEM_H_
