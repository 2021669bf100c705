#include "kernels/cuda/author.h"

// A block for each row.
template <class Call, int kThreads>
__global__ void L2NormalizeCuda(Call call) {
  const auto* x = call.x.row(blockIdx.x);
  auto* out = call.out.row(blockIdx.x);
  float squares = 0;
  for (int64_t at = threadIdx.x; at < call.width; at += kThreads) {
    squares += ToFloat(x[at]) * ToFloat(x[at]);
  }
  const float scale = rsqrtf(SumOfBlock(squares) + float(call.eps));
  for (int64_t at = threadIdx.x; at < call.width; at += kThreads) {
    Assign(out + at, ToFloat(x[at]) * scale);
  }
}
