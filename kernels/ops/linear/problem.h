#pragma once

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
  bool extreme = false;                       // Every int8 is -128, and every code at an end.
  std::optional<kw_dtype> weight_dtype = {};  // Of a plain weight, if it is not that of x.
  // With 4 or 8, the weight is quantised: from codes if there is a `scale_dtype`, else from values.
  int bits = 0;
  int64_t group_size = kBlock;
  std::optional<kw_dtype> scale_dtype = {}, zero_point_dtype = {};
  bool codes_are_unsigned = false;
};

// Only the weight of a case matters.
class PackProblem : public Problem {
 public:
  PackProblem(const Device& device, const LinearCase& given);

  const void* Args(Side side) override;

  // Of a weight that is given as codes.
  double ValueOfCode(int64_t row, int64_t k) const;

  const Operand weight;
  std::optional<Operand> packed, scales, zero_points;

 private:
  std::string Check() override;
  std::string CheckQuantized() const;
  void DrawCodes(const Device& device, const LinearCase& c);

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
  std::vector<float> steps_;        // To which each block of x is rounded, for a quantised weight.
  std::vector<Expected> expected_;  // The first check fills it, for all the kernels.
};

}  // namespace kw::bench
