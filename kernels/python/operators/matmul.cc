#include "kernels/python/library.h"
#include "tools/ops/_operators.h"

namespace kernelworks::kernels {
namespace {

using kw::ops::Tensor;

kw_matrix FirstMatrix(const Tensor& tensor) {
  return {tensor.data, kw::ops::AbiDType(tensor.dtype), tensor.stride(-2), tensor.stride(-1)};
}

// Leading axes along which B stays the same, and A's rows go on evenly, become more rows of one
// product. Returns how many leading axes are left.
int FoldIntoRows(const Tensor& a, const Tensor& b, const Tensor& out, kw_gemm_args& args) {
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

void* MatrixAt(const Tensor& tensor, int leading_axes, int64_t index) {
  if (tensor.empty()) return tensor.data;
  int64_t offset = 0;
  for (int axis = leading_axes - 1; axis >= 0; index /= tensor.size(axis--)) {
    offset += index % tensor.size(axis) * tensor.stride(axis);
  }
  return static_cast<char*>(tensor.data) + offset * kw::ops::ElementBytes(tensor.dtype);
}

}  // namespace

void Matmul(const kw::ops::Launch& launch, const Tensor& a, const Tensor& b,
            const std::optional<std::string>& kernel_name, int64_t threads, const Tensor& out) {
  const kw::ops::Runner runner(launch, kernel_name, threads);
  if (out.empty()) return;
  kw_gemm_args args{a.size(-2), b.size(-1),     a.size(-1),     1,
                    0,          FirstMatrix(a), FirstMatrix(b), FirstMatrix(out)};
  const int leading_axes = FoldIntoRows(a, b, out, args);
  int64_t products = 1;
  for (int axis = 0; axis < leading_axes; ++axis) products *= out.size(axis);
  for (int64_t index = 0; index < products; ++index) {
    args.a.data = MatrixAt(a, leading_axes, index);
    args.b.data = MatrixAt(b, leading_axes, index);
    args.c.data = MatrixAt(out, leading_axes, index);
    runner.Run(args);
  }
}

}  // namespace kernelworks::kernels
