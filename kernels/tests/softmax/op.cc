#include "op.h"

#include "kernels/runtime/api.h"

namespace kw {

Softmax::Args Softmax::Validated(const void* given) {
  auto args = ReadSized<Args>("args", given, KW_END_OF(Args, temperature));
  CheckSize("rows", args.rows);
  CheckSize("columns", args.columns);
  CheckMatrix("x", args.x, SetOf(KW_FP32), args.rows, args.columns, Use::kRead);
  CheckMatrix("out", args.out, SetOf(KW_FP32), args.rows, args.columns, Use::kWritten);
  return args;
}

KW_ADD_OPERATION(Softmax);

}  // namespace kw
