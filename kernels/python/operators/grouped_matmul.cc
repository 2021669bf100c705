#include "kernels/python/library.h"
#include "tools/ops/_operators.h"

namespace kernelworks::kernels {

using kw::ops::MatrixOf;
using kw::ops::Tensor;

void GroupedMatmul(const kw::ops::Launch& launch, const Tensor& a, const Tensor& b,
                   const Tensor& group_ends, const std::optional<std::string>& kernel_name,
                   int64_t threads, const Tensor& out) {
  std::vector<int64_t> ends(group_ends.size(0));
  for (int64_t group = 0; group < group_ends.size(0); ++group) {
    const int64_t at = group * group_ends.stride(0);
    ends[group] = group_ends.dtype == kw::ops::DType::kInt32
                      ? static_cast<const int32_t*>(group_ends.data)[at]
                      : static_cast<const int64_t*>(group_ends.data)[at];
  }
  kw_grouped_matmul_args args{};
  args.m = a.size(0);
  args.n = b.size(2);
  args.k = a.size(1);
  args.groups = ends.size();
  args.group_ends = ends.data();
  args.a = MatrixOf(a);
  args.b = MatrixOf(b);
  args.c = MatrixOf(out);
  args.b_group_stride = b.stride(0);
  kw::ops::Runner(launch, kernel_name, threads)
      .Run(KW_GROUPED_MATMUL, args, "m=", args.m, " n=", args.n, " k=", args.k);
}

}  // namespace kernelworks::kernels
