// The running softmax and output of 16 queries, spread over a warp's registers.
//
// mma.sync and wgmma lay out a warp's accumulators alike: a thread has rows lane / 4 and
// lane / 4 + 8 (the two "halves"), and of every 8 columns those at 2 * (lane % 4) and the next.
#ifndef KERNELS_OPS_ATTENTION_CUDA_QUERY_BAND_H_
#define KERNELS_OPS_ATTENTION_CUDA_QUERY_BAND_H_

#include <cfloat>
#include <cmath>

#include "kernels/ops/attention/cuda/lone_query.h"

namespace kw::cuda {

// Permutes each row's 16-byte chunks, so that the same chunk of 8 rows lies in 8 bank groups.
template <int kHeadSize>
KW_DEVICE unsigned Swizzled(unsigned row, unsigned chunk) {
  return row * 2 * kHeadSize + (chunk ^ row % 8) * 16;
}

// `start` is always the band's first query, counted from the task's.
template <kw_dtype kDtype, int kHeadSize, int kKeys>
class QueryBand {
 public:
  using Scores = float[kKeys / 8][4];

  // Scaling before the maximum is taken allows any sign, and keeps the top score's exponent at
  // exactly 0 however large it is.
  KW_DEVICE static void ScaleAndMask(const AttentionParams& params, const Task& task, int start,
                                     Stretch keys, Scores& scores) {
    KW_UNROLL
    for (int index = 0; index < kKeys / 2; ++index) {
      float& score = scores[index / 4][index % 4];
      score = ptx::RoundedProduct(score, params.scale);
    }
    if (params.softcap) {
      KW_UNROLL
      for (int index = 0; index < kKeys / 2; ++index) {
        float& score = scores[index / 4][index % 4];
        score = Softcapped(params, score);
      }
    }
    if (keys.size() == kKeys && task.sight.all.Holds(keys)) return;
    KW_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int query = Least(task.queries.first + start + Row(half), task.queries.end - 1);
      const Stretch seen = KeysInSight(params.pattern.args, task.batch, query) & keys;
      const int hidden = seen.first - keys.first - 2 * int(ptx::Lane() % 4);
      KW_UNROLL
      for (int index = 0; index < kKeys / 4; ++index) {
        if (unsigned(index / 2 * 8 + index % 2 - hidden) >= unsigned(seen.size())) {
          scores[index / 2][2 * half + index % 2] = -INFINITY;
        }
      }
    }
  }

  // Turns scores into weights relative to the running maximum. Rescale must follow.
  KW_DEVICE void Weigh(Scores& scores) {
    KW_UNROLL
    for (int half = 0; half < 2; ++half) {
      float maximum = maximum_[half];
      KW_UNROLL
      for (int index = 0; index < kKeys / 4; ++index) {
        maximum = fmaxf(maximum, scores[index / 2][2 * half + index % 2]);
      }
      maximum = fmaxf(maximum, ptx::ShuffleXor(maximum, 1));
      maximum = fmaxf(maximum, ptx::ShuffleXor(maximum, 2));
      correction_[half] = ptx::Exp2(maximum_[half] - maximum);
      maximum_[half] = maximum;

      float sum = sum_[half] * correction_[half];
      KW_UNROLL
      for (int index = 0; index < kKeys / 4; ++index) {
        float& score = scores[index / 2][2 * half + index % 2];
        score = ptx::Exp2(score - maximum);
        sum += score;
      }
      sum_[half] = sum;
    }
  }

  // Makes the output so far relative to the new maximum.
  KW_DEVICE void Rescale() {
    KW_UNROLL
    for (int index = 0; index < kHeadSize / 2; ++index) {
      output[index / 4][index % 4] *= correction_[index % 4 / 2];
    }
  }

  // Two neighbouring accumulators are laid out as one A operand, so the weights stay in place.
  KW_DEVICE static void Round(const Scores& weights, int step, uint32_t (&operand)[4]) {
    KW_UNROLL
    for (int index = 0; index < 4; ++index) {
      const float (&from)[4] = weights[2 * step + index / 2];
      operand[index] = ptx::Pack<kDtype>(from[index % 2 * 2], from[index % 2 * 2 + 1]);
    }
  }

  // Gathers the output in the band's own rows of `tile`, to store whole chunks. Returns 0, or NaN
  // if this thread's part is not finite.
  KW_DEVICE float Finish(const AttentionParams& params, const Task& task, int start,
                         char* tile) const {
    constexpr int kChunks = kHeadSize / 8;
    const Stretch queries = task.queries;
    float zero = 0;
    KW_UNROLL
    for (int index = 0; index < kHeadSize / 2; ++index) zero += 0 * output[index / 4][index % 4];
    ptx::SyncWarp();
    KW_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = start + Row(half);
      float sum = sum_[half];
      sum += ptx::ShuffleXor(sum, 1);
      sum += ptx::ShuffleXor(sum, 2);
      const float inverse = ptx::Reciprocal(sum);
      KW_UNROLL
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        const float (&from)[4] = output[chunk];
        const uint32_t pair =
            ptx::Pack<kDtype>(from[2 * half] * inverse, from[2 * half + 1] * inverse);
        *reinterpret_cast<uint32_t*>(tile + Swizzled<kHeadSize>(row, chunk) + ptx::Lane() % 4 * 4) =
            sum == 0 ? 0 : pair;
      }
      if (task.lse && ptx::Lane() % 4 == 0 && row < queries.size()) {
        task.lse[queries.first + row] = maximum_[half] * float(M_LN2) + logf(sum);
      }
    }
    ptx::SyncWarp();
    KW_UNROLL
    for (int done = 0; done < 16; done += 32 / kChunks) {
      const int row = start + done + ptx::Lane() / kChunks, chunk = ptx::Lane() % kChunks;
      if (row < queries.size()) {
        uint16_t* const to =
            task.out + (queries.first + row) * params.pattern.args.out.row_stride + 8 * chunk;
        *reinterpret_cast<uint4*>(to) =
            *reinterpret_cast<uint4*>(tile + Swizzled<kHeadSize>(row, chunk));
      }
    }
    return zero;
  }

  float output[kHeadSize / 8][4] = {};

 private:
  KW_DEVICE static int Row(int half) { return 8 * half + ptx::Lane() / 4; }

  float maximum_[2] = {-FLT_MAX, -FLT_MAX};  // Finite, so that a masked score minus it is no NaN.
  float sum_[2] = {};                        // Over this thread's columns only, until the end.
  float correction_[2] = {};
};

}  // namespace kw::cuda

#endif  // KERNELS_OPS_ATTENTION_CUDA_QUERY_BAND_H_
