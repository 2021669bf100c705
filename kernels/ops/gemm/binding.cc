#include "kernels/python/library.h"
#include "tools/ops/_operators.h"

namespace kernelworks::kernels {
namespace {

using kw::ops::MatrixOf;
using kw::ops::Tensor;

// Leading axes along which B stays the same, and A's rows go on evenly, become more rows of one
// product. Returns how many leading axes are left.
int FoldIntoRows(const Tensor& a, const Tensor& b, const Tensor& out, kw_matmul_args& args) {
  int left = out.rank() - 2;
  for (; left > 0; --left) {
    const int axis = left - 1;
    if (out.size(axis) == 1) continue;
    if (b.stride(axis) != 0) break;
    if (args.m == 1) {
      args.a.row_stride = a.stride(axis);
      args.c.row_stride = out.stride(axis);
    } else if (a.stride(axis) != args.m * args.a.row_stride) {
      break;
    }
    args.m *= out.size(axis);
  }
  return left;
}

}  // namespace

void Matmul(const kw::ops::Launch& launch, const Tensor& a, const Tensor& b,
            const std::optional<std::string>& kernel_name, int64_t threads, const Tensor& out) {
  const kw::ops::Runner runner(launch, kernel_name, threads);
  if (out.empty()) return;
  kw_matmul_args args{};
  args.m = a.size(-2);
  args.n = b.size(-1);
  args.k = a.size(-1);
  args.alpha = 1;
  args.a = MatrixOf(a);
  args.b = MatrixOf(b);
  args.c = MatrixOf(out);
  kw_stack_axis stack[kw::ops::kMaxRank];
  const int leading_axes = FoldIntoRows(a, b, out, args);
  for (int axis = 0; axis < leading_axes; ++axis) {
    if (out.size(axis) == 1) continue;
    stack[args.stack_axes++] = {out.size(axis), a.stride(axis), b.stride(axis), out.stride(axis)};
  }
  args.stack = stack;
  runner.Run(KW_GEMM, args, "m=", args.m, " n=", args.n, " k=", args.k);
}

void GroupedMatmul(const kw::ops::Launch& launch, const Tensor& a, const Tensor& b,
                   const Tensor& group_ends, const std::optional<std::string>& kernel_name,
                   int64_t threads, const Tensor& out) {
  std::vector<int64_t> ends(group_ends.size(0));
  for (int64_t group = 0; group < group_ends.size(0); ++group) {
    ends[group] =
        kw::IntegerAt(AbiDType(group_ends.dtype), group_ends.data, group * group_ends.stride(0));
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
