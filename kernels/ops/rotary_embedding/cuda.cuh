#include "kernels/cuda/author.h"

// A warp for each head of each token.
template <class Call, int kThreads>
__global__ void RotaryEmbeddingCuda(Call call) {
  const int64_t row = int64_t(blockIdx.x) * (kThreads / 32) + threadIdx.x / 32;
  const int64_t token = row % call.tokens, head = row / call.tokens % call.heads;
  const int64_t item = row / call.tokens / call.heads;
  if (item >= call.stack) return;
  const auto* const x = call.x.row(item, head, token);
  auto* const out = call.out.row(item, head, token);
  for (int64_t pair = threadIdx.x % 32; pair < call.pairs; pair += 32) {
    const int64_t first = call.interleaved ? 2 * pair : pair;
    const int64_t second = first + (call.interleaved ? 1 : call.pairs);
    const float a = ToFloat(x[first]), b = ToFloat(x[second]);
    const float c = ToFloat(call.cos(item, token, pair)), s = ToFloat(call.sin(item, token, pair));
    Assign(out + first, a * c - b * s);
    Assign(out + second, b * c + a * s);
  }
}
