// One query at a time. A tile multiplies a hidden value by a weight of 0, which does not cancel an
// infinity, so a row of the output that is not finite is computed again without such keys.
#ifndef KERNELS_OPS_ATTENTION_CUDA_LONE_QUERY_H_
#define KERNELS_OPS_ATTENTION_CUDA_LONE_QUERY_H_

#include <cfloat>
#include <cmath>

#include "kernels/ops/attention/cuda/task.h"

namespace kw::cuda {

KW_DEVICE float SumOfWarp(float value) {
  KW_UNROLL
  for (int mask = 1; mask < 32; mask *= 2) value += ptx::ShuffleXor(value, mask);
  return value;
}

// A whole warp calls this, once it has stored `count` rows of the task's output from `start` on.
// Each lane takes a few columns.
template <kw_dtype kDtype, int kHeadSize>
KW_DEVICE void MendOutput(const AttentionParams& params, const Task& task, int start, int count) {
  constexpr int kColumns = kHeadSize / 32;
  const kw_attention_forward_args& args = params.pattern.args;
  const int first = ptx::Lane() * kColumns;
  const auto dot = [=](const uint16_t* a, const uint16_t* b) {
    float sum = 0;
    KW_UNROLL
    for (int i = first; i < first + kColumns; ++i) {
      sum += ptx::Widen<kDtype>(a[i]) * (b ? ptx::Widen<kDtype>(b[i]) : 0);
    }
    return SumOfWarp(sum);
  };
  const int end = Least(task.queries.first + start + count, task.queries.end);
  ptx::SyncWarp();
  KW_ROLLED
  for (int query = task.queries.first + start; query < end; ++query) {
    uint16_t* const out = task.out + query * args.out.row_stride;
    if (dot(out, nullptr) == 0) continue;
    const Stretch seen = KeysInSight(args, task.batch, query);
    float maximum = -FLT_MAX, sum = 0, values[kColumns] = {};
    KeyWalk<KW_MAX_BLOCK_SIDE> walk(params.pattern, task);
    for (Stretch keys; keys = walk.Next(params.pattern, task), !keys.empty();) {
      KW_ROLLED
      for (int key = Most(keys.first, seen.first); key < Least(keys.end, seen.end); ++key) {
        const uint16_t* const v = task.v + key * args.v.row_stride + first;
        float score = ptx::RoundedProduct(
            dot(task.q + query * args.q.row_stride, task.k + key * args.k.row_stride),
            params.scale);
        if (params.softcap) score = Softcapped(params, score);
        const float highest = fmaxf(maximum, score);
        const float correction = ptx::Exp2(maximum - highest), weight = ptx::Exp2(score - highest);
        maximum = highest;
        sum = sum * correction + weight;
        KW_UNROLL
        for (int i = 0; i < kColumns; ++i) {
          values[i] = values[i] * correction + weight * ptx::Widen<kDtype>(v[i]);
        }
      }
    }
    KW_UNROLL
    for (int i = 0; i < kColumns; ++i) {
      out[first + i] = sum == 0 ? 0 : ptx::Pack<kDtype>(values[i] * ptx::Reciprocal(sum), 0);
    }
  }
}

}  // namespace kw::cuda

#endif  // KERNELS_OPS_ATTENTION_CUDA_LONE_QUERY_H_
