#pragma once

#include <cmath>

#include "kernels/bench/problem.h"
#include "op.h"

namespace kw::bench {

class SoftmaxProblem : public Problem {
 public:
  SoftmaxProblem(const Device& device, int64_t rows, int64_t columns)
      : x_(device, KW_FP32, MatrixAxes(rows, columns, false)),
        out_(device, KW_FP32, MatrixAxes(rows, columns, false)),
        args_{sizeof args_, rows, columns, {}, {}, 0} {
    x_.FillRandom(1);
    outputs_ = {&out_};
    operations = 4.0 * rows * columns, bytes = 8 * rows * columns;
  }

  const void* Args(Side side) override {
    args_.x = x_.Matrix(side), args_.out = out_.Matrix(side);
    return &args_;
  }

 private:
  std::string Check() override {
    Args(Side::kHost);
    for (int64_t row = 0; row < args_.rows; ++row) {
      double sum = 0;
      for (int64_t i = 0; i < args_.columns; ++i) sum += std::exp(ValueAt(args_.x, row, i));
      for (int64_t i = 0; i < args_.columns; ++i) {
        const double ratio = ValueAt(args_.out, row, i) * sum / std::exp(ValueAt(args_.x, row, i));
        if (!(std::abs(ratio - 1) < 1e-5)) return Join("out[", row, ", ", i, "] is off by ", ratio);
      }
    }
    return "";
  }

  const Operand x_, out_;
  kw_softmax_args args_;
};

}  // namespace kw::bench
