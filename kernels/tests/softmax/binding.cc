#include "kernels/python/library.h"
#include "op.h"
#include "tools/ops/_operators.h"

void kernelworks::kernels::Softmax(const kw::ops::Launch& launch, const kw::ops::Tensor& x,
                                   const std::optional<std::string>& kernel_name, int64_t threads,
                                   const kw::ops::Tensor& out) {
  kw_softmax_args args = {0, x.size(0), x.size(1), MatrixOf(x), MatrixOf(out), 0};
  kw::ops::Runner(launch, kernel_name, threads).Run(kw::Softmax::kId, args, "rows=", args.rows);
}
