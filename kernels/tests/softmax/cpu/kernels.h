#pragma once

#include <cmath>

#include "../op.h"
#include "kernels/cpu/kernel.h"

namespace kw::cpu {

template <int kRowsInTask>
class PlainSoftmax final : public CpuKernel<Softmax> {
 public:
  explicit PlainSoftmax(const Instance& instance) : CpuKernel(instance, instance.Exactly()) {}

 private:
  void Execute(const Args& args, const kw_launch& launch, Arena& arena) const override {
    if (arena.counting()) return;
    const Team team(launch, 40.0 * args.rows * args.columns);
    team.For(CeilDiv(args.rows, kRowsInTask), [&](int64_t task, int) {
      const int64_t end = Min(args.rows, (task + 1) * kRowsInTask);
      for (int64_t row = task * kRowsInTask; row < end; ++row) Normalise(args, row);
    });
  }

  static void Normalise(const Args& args, int64_t row) {
    const auto at = [&](const kw_matrix& matrix, int64_t column) -> float& {
      return *static_cast<float*>(From(matrix, row, column).data);
    };
    float highest = -INFINITY;
    double sum = 0;
    for (int64_t i = 0; i < args.columns; ++i) highest = std::max(highest, at(args.x, i));
    for (int64_t i = 0; i < args.columns; ++i)
      sum += at(args.out, i) = std::exp(at(args.x, i) - highest);
    for (int64_t i = 0; i < args.columns; ++i) at(args.out, i) /= sum;
  }
};

}  // namespace kw::cpu
