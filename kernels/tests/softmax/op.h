// The softmax of each row of a matrix.
#pragma once

#include "kernels/runtime/operation.h"
#include "kernels/runtime/views.h"

// For kw_run, with the number that kw_find_operation gives for "softmax".
typedef struct {
  size_t size;
  int64_t rows, columns;
  kw_matrix x, out;
  double temperature;  // 0: 1.
} kw_softmax_args;

namespace kw {

struct Softmax : Operation {
  static constexpr char kName[] = "softmax";
  static constexpr kw_operation kId = NumberFor(kName);
  using Args = kw_softmax_args;
  static constexpr Option<Args> kOptions[] = {
      {"temperature", [](const Args& args) { return args.temperature != 0; }},
  };
  static_assert(KW_ENDS_WITH(Args, temperature), "declare the new field in kOptions");

  static Args Validated(const void* given);
  static bool IsEmpty(const Args& args) { return !args.rows || !args.columns; }
  static Types TypesOf(const Args& args) {
    return {SetOf(args.x.dtype), 0, KW_FP32, SetOf(args.out.dtype)};
  }
  static Fields CaseOf(const Args& args) {
    return Fields().Number("rows", args.rows).Number("columns", args.columns);
  }
};

}  // namespace kw
