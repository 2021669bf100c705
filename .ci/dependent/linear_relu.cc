#include <algorithm>

#include "kernels/kernelworks.h"
#include "layers.h"

namespace example::kernels {

using kw::ops::Tensor;

// The dispatcher has checked every dtype and shape, and has made `out`, which is contiguous.
void LinearRelu(const kw::ops::Launch&, const Tensor& x, const Tensor& weight,
                const std::optional<Tensor>& bias, const std::optional<std::string>& kernel_name,
                const Tensor& out) {
  kw_matmul_args args{};
  args.size = sizeof args;
  args.m = out.size(0);
  args.n = out.size(1);
  args.k = x.size(1);
  args.alpha = 1;
  args.a = {x.data, KW_FP32, x.stride(0), x.stride(1)};
  args.b = {weight.data, KW_FP32, weight.stride(1), weight.stride(0)};
  args.c = {out.data, KW_FP32, args.n, 1};
  kw_launch launch{};
  launch.size = sizeof launch;
  launch.kernel = kernel_name ? kernel_name->c_str() : nullptr;
  if (const kw_status status = kw_run(KW_GEMM, &args, &launch))
    throw kw::Error(status, kw_last_error());

  auto* value = static_cast<float*>(out.data);
  for (int64_t row = 0; row < args.m; ++row) {
    for (int64_t column = 0; column < args.n; ++column, ++value) {
      if (bias) *value += static_cast<const float*>(bias->data)[column * bias->stride(0)];
      *value = std::max(*value, 0.0f);
    }
  }
}

}  // namespace example::kernels
