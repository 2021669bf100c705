#include "kernels/cuda/author.h"

// A block for each row. A thread reads back only what it wrote itself.
template <class Call, int kThreads>
__global__ void RmsNormCuda(Call call) {
  const auto* const x = call.x.row(blockIdx.x);
  auto* const out = call.out.row(blockIdx.x);
  auto* const sum = call.sum ? call.sum.row(blockIdx.x) : out;
  const bool stores = call.sum || call.residual;
  float squares = 0;
  for (int64_t at = threadIdx.x; at < call.width; at += kThreads) {
    auto value = x[at];
    if (call.residual) Assign(&value, ToFloat(value) + ToFloat(call.residual(blockIdx.x, at)));
    if (stores) sum[at] = value;
    squares += ToFloat(value) * ToFloat(value);
  }
  const float scale = rsqrtf(SumOfBlock(squares) / call.width + float(call.eps));
  for (int64_t at = threadIdx.x; at < call.width; at += kThreads) {
    Assign(out + at, ToFloat(stores ? sum[at] : x[at]) * scale * ToFloat(call.weight.data[at]));
  }
}
