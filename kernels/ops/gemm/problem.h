#pragma once

#include "kernels/ops/gemm/reference.h"

namespace kw::bench {

struct MatrixForm {
  kw_dtype dtype;
  bool column_major = false;
  int64_t gap = 0;

  // As the tuner spells it: "fp16:row".
  std::string Spelling() const { return Join(NameOf(dtype), column_major ? ":column" : ":row"); }
};

struct GemmCase {
  int64_t m, n, k;
  MatrixForm a, b, c;
  float alpha = 1, beta = 0;
  std::vector<int64_t> stack = {};
  bool shares_b = false;  // Along the stack's first axis.
  float size = 1;         // Of the values of A and B.
};

// What the kernel must not read stays NaN.
class GemmProblem : public Problem {
 public:
  GemmProblem(const Device& device, const GemmCase& given);

  const void* Args(Side side) override;
  void Reset() override;

 private:
  std::string Check() override;

  const GemmCase case_;
  const Operand a_, b_, c_;
  std::vector<kw_stack_axis> stack_;
  std::vector<GemmReference> references_;
  kw_matmul_args args_;
};

// `shape.m` is the last of `group_ends`.
class GroupedProblem : public Problem {
 public:
  GroupedProblem(const Device& device, const GemmCase& shape,
                 const std::vector<int64_t>& group_ends);

  const void* Args(Side side) override;

 private:
  std::string Check() override;

  const GemmCase case_;
  const int64_t groups_;
  const Operand a_, b_, c_, ends_;
  kw_grouped_matmul_args args_;
};

}  // namespace kw::bench
