// Products of matrices: one, a stack of them, or one for each group of rows.
#pragma once

#include "kernels/ops/gemm/product.h"
#include "kernels/runtime/operation.h"
#include "kernels/runtime/views.h"

namespace kw {

// The same product, as C^T = B^T A^T.
static inline Product Transposed(const Product& g) {
  return {g.n, g.m, g.k, g.alpha, g.beta, Transposed(g.b), Transposed(g.a), Transposed(g.c)};
}

// The part of a product that makes at most `rows` x `columns` of C, from (row, column).
static inline Product PartOf(const Product& g, int64_t row, int64_t column, int64_t rows,
                             int64_t columns) {
  return {Min(rows, g.m - row), Min(columns, g.n - column), g.k, g.alpha, g.beta, From(g.a, row, 0),
          From(g.b, 0, column), From(g.c, row, column)};
}

static inline void Advance(Product& g, const kw_stack_axis& axis, int64_t count) {
  g.a = Shifted(g.a, count * axis.a_stride);
  g.b = Shifted(g.b, count * axis.b_stride);
  g.c = Shifted(g.c, count * axis.c_stride);
}

struct Gemm : Operation {
  static constexpr kw_operation kId = KW_GEMM;
  static constexpr char kName[] = "gemm";

  // The first product of a stack.
  struct Args : Product {
    explicit Args(const Product& product) : Product(product) {}
    Product At(int64_t index) const;

    int64_t count = 1;
    // No axis has a count of 1, and those that are evenly spaced together are merged.
    int axes = 0;
    kw_stack_axis stack[KW_MAX_STACK_AXES];
  };
  static constexpr Option<Args> kOptions[] = {
      {"alpha", [](const Args& args) { return args.alpha != 1; }},
      {"beta", [](const Args& args) { return args.beta != 0; }},
      {"stack", [](const Args& args) { return args.count > 1; }},
  };
  static_assert(KW_ENDS_WITH(kw_matmul_args, stack), "declare the new field in kOptions");

  static Args Validated(const void* given);
  static bool IsEmpty(const Args& args) { return args.m == 0 || args.n == 0 || args.count == 0; }
  static Types TypesOf(const Product& g) {
    return {SetOf(g.a.dtype), SetOf(g.b.dtype), KW_FP32, SetOf(g.c.dtype)};
  }
  static Fields CaseOf(const Args& args);
};

struct GroupedMatmul : Operation {
  static constexpr kw_operation kId = KW_GROUPED_MATMUL;
  static constexpr char kName[] = "grouped_matmul";
  using Args = kw_grouped_matmul_args;
  static_assert(KW_ENDS_WITH(Args, b_group_stride), "declare the new field in kOptions");

  static Args Validated(const void* given);
  // Never, as even a product with no rows has a list to check.
  static bool IsEmpty(const Args&) { return false; }
  static Types TypesOf(const Args& args) { return Gemm::TypesOf(RowsOf(args, 0, 0, 0)); }
  static Fields CaseOf(const Args& args);

  // `ends` is args.group_ends, or a copy of it in the host's memory.
  static void CheckGroupEnds(const Args& args, const int64_t* ends);
  static Product RowsOf(const Args& args, int64_t group, int64_t first, int64_t rows);
};

}  // namespace kw
