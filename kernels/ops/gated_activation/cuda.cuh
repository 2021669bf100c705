#include "kernels/cuda/author.h"

template <class Activation>
__device__ inline float Activated(float x, Activation activation) {
  if (activation == Activation::kRelu) return x < 0 ? 0 : x;
  if (activation == Activation::kGelu) return 0.5f * x * erfcf(-0.70710678f * x);
  // (1 + tanh(y)) / 2 is sigmoid(2y).
  const float inner =
      activation == Activation::kSilu ? x : 1.59576912f * x * (1 + 0.044715f * x * x);
  return x / (1 + expf(-inner));
}

// A block for each stretch of a row, with four elements for each thread.
template <class Call, int kThreads>
__global__ void GatedActivationCuda(Call call) {
  const int64_t stretches = (call.width + 4 * kThreads - 1) / (4 * kThreads);
  const int64_t row = blockIdx.x / stretches, first = blockIdx.x % stretches * 4 * kThreads;
#pragma unroll
  for (int part = 0; part < 4; ++part) {
    const int64_t at = first + part * kThreads + threadIdx.x;
    if (at >= call.width) return;
    const float gate = Activated(ToFloat(call.gate.row(row)[at]), call.activation);
    Assign(call.out.row(row) + at, gate * ToFloat(call.up.row(row)[at]));
  }
}
