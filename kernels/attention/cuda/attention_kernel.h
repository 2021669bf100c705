// Block-sparse attention on tensor cores. A block of threads owns one tile of queries and streams
// the keys that it sees through shared memory; scores and output never leave the registers.
#ifndef KERNELS_ATTENTION_CUDA_ATTENTION_KERNEL_H_
#define KERNELS_ATTENTION_CUDA_ATTENTION_KERNEL_H_

#include <cfloat>
#include <cmath>

#include "kernels/attention/cuda/attention_task.h"

namespace kw::cuda {

// Shared memory holds Q, then a ring of kStages slots that K and V tiles fill in turn, then the
// keys that each K slot holds, then the task.
//
// In mma.sync's accumulator a thread has rows lane / 4 and lane / 4 + 8 (the two "halves"), and in
// each the columns 2 * (lane % 4) and the next.
template <kw_dtype kDtype, int kHeadSize, int kQueries, int kKeys, int kWarps, int kStages>
class AttentionTile {
  static constexpr int kRowBytes = 2 * kHeadSize;
  static constexpr int kChunks = kRowBytes / 16;  // A chunk is 16 bytes: one copy, or a matrix row.
  static constexpr int kSlotBytes = kKeys * kRowBytes;
  static constexpr int kRingStart = kQueries * kRowBytes;
  static constexpr int kSpansStart = kRingStart + kStages * kSlotBytes;
  static constexpr int kTaskStart = kSpansStart + kStages * sizeof(Span);
  static constexpr int kWarpQueries = kQueries / kWarps;
  static constexpr int kBands = kWarpQueries / 16;  // A band is the 16 queries of one mma.

 public:
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kSharedBytes = kTaskStart + sizeof(Task);

  KW_DEVICE static void Run(const AttentionParams& params) {
    if (ptx::ThreadIndex() == 0) task() = TaskOfThisBlock(params, kQueries);
    ptx::SyncBlock();
    if (task().queries.count > 0) AttentionTile(params).Attend();
  }

 private:
  static constexpr int kRowsPerCopy = kThreads / kChunks;
  static_assert(kChunks % 8 == 0 && kRowsPerCopy % 8 == 0, "the swizzle spans 8 x 8 chunks");
  static_assert(kQueries % (16 * kWarps) == 0 && kKeys % 16 == 0, "an mma takes 16 x 16");
  static_assert(kQueries % kRowsPerCopy == 0 && kKeys % kRowsPerCopy == 0);
  static_assert(kStages >= 2);

  using Scores = float[kBands][kKeys / 8][4];

  KW_DEVICE explicit AttentionTile(const AttentionParams& params)
      : params_(params), walk_(params.pattern, task()) {
    KW_UNROLL
    for (int band = 0; band < kBands; ++band) {
      // Finite, so that a masked score minus it is no NaN.
      maximum_[band][0] = maximum_[band][1] = -FLT_MAX;
    }
  }

  KW_DEVICE static unsigned Lane() { return ptx::ThreadIndex() % 32; }
  KW_DEVICE static unsigned WarpStart() { return ptx::ThreadIndex() / 32 * kWarpQueries; }
  KW_DEVICE static Task& task() {
    return *reinterpret_cast<Task*>(ptx::SharedMemory() + kTaskStart);
  }
  KW_DEVICE static Span* Spans() {
    return reinterpret_cast<Span*>(ptx::SharedMemory() + kSpansStart);
  }
  KW_DEVICE static char* Slot(int slot) {
    return ptx::SharedMemory() + kRingStart + slot * kSlotBytes;
  }

  // Permutes each row's chunks, so that the same chunk of 8 rows lies in 8 different bank groups.
  KW_DEVICE static unsigned Swizzled(unsigned row, unsigned chunk) {
    return row * kRowBytes + (chunk ^ row % 8) * 16;
  }

  // Moves a swizzled offset in a tile's first 16 x 16 elements to another such square. Moves by
  // 8 rows or 8 chunks leave the swizzle alone, and fold into the instruction as constants.
  KW_DEVICE static unsigned Square(unsigned offset, int down, int across) {
    return (offset ^ across % 4 * 32) + across / 4 * 128 + down * 16 * kRowBytes;
  }

  // Rows past the span become zeros: whatever follows it in memory may be NaN, or not ours.
  template <int kRows>
  KW_DEVICE static void StartCopy(char* tile, const uint16_t* head, int64_t stride, Span span) {
    const int row = ptx::ThreadIndex() / kChunks, chunk = ptx::ThreadIndex() % kChunks;
    char* const to = tile + Swizzled(row, chunk);
    const uint16_t* from = head + (span.first + row) * stride + 8 * chunk;
    KW_UNROLL
    for (int done = 0; done < kRows; done += kRowsPerCopy, from += kRowsPerCopy * stride) {
      ptx::CopyAsync(to + done * kRowBytes, from, done < span.count - row);
    }
  }

  // Starts to load the next tile of K0, V0, K1, V1... Every call commits a group, if only an empty
  // one, so that a constant number of groups is in flight.
  KW_DEVICE void Produce(int slot, bool is_k) {
    if (is_k) {
      loading_ = walk_.Next(params_.pattern, task(), kKeys);
      if (ptx::ThreadIndex() == 0) Spans()[slot] = loading_;
    }
    if (loading_.count > 0) {
      const int64_t stride = is_k ? params_.k.row_stride : params_.v.row_stride;
      StartCopy<kKeys>(Slot(slot), is_k ? task().k : task().v, stride, loading_);
    }
    ptx::CommitCopies();
  }

  // Returns the slot of the next tile. The one barrier both publishes that tile and shows that
  // every warp has left the slot before it, which is then refilled.
  KW_DEVICE int Consume(bool is_k) {
    ptx::WaitCopies<kStages - 2>();
    ptx::SyncBlock();
    const int vacated = slot_;
    slot_ = slot_ == kStages - 1 ? 0 : slot_ + 1;
    Produce(vacated, is_k == (kStages % 2 == 1));
    return slot_;
  }

  KW_DEVICE void Attend() {
    StartCopy<kQueries>(ptx::SharedMemory(), task().q, params_.q.row_stride, task().queries);
    KW_UNROLL
    for (int slot = 0; slot < kStages - 1; ++slot) Produce(slot, slot % 2 == 0);
    while (true) {
      const int k_slot = Consume(true);
      const Span keys = Spans()[k_slot];
      if (keys.count <= 0) break;
      Scores scores = {};
      MultiplyKeys(Slot(k_slot), scores);
      const int v_slot = Consume(false);
      ScaleAndMask(keys, scores);
      Softmax(scores);
      MultiplyValues(Slot(v_slot), scores);
    }
    ptx::WaitCopies<0>();
    Finish();
  }

  KW_DEVICE static void MultiplyKeys(const char* tile, Scores& scores) {
    const unsigned q_offset = Swizzled(WarpStart() + Lane() % 16, Lane() / 16);
    const unsigned k_offset = Swizzled(Lane() % 8 + Lane() / 16 * 8, Lane() / 8 % 2);
    KW_UNROLL
    for (int step = 0; step < kHeadSize / 16; ++step) {
      uint32_t q[kBands][4];
      KW_UNROLL
      for (int band = 0; band < kBands; ++band) {
        ptx::LoadMatrices(q[band], ptx::SharedMemory() + Square(q_offset, band, step));
      }
      KW_UNROLL
      for (int pair = 0; pair < kKeys / 16; ++pair) {
        uint32_t k[4];
        ptx::LoadMatrices(k, tile + Square(k_offset, pair, step));
        KW_UNROLL
        for (int band = 0; band < kBands; ++band) {
          ptx::Mma<kDtype>(scores[band][2 * pair], q[band], k[0], k[1]);
          ptx::Mma<kDtype>(scores[band][2 * pair + 1], q[band], k[2], k[3]);
        }
      }
    }
  }

  // Scaling before the maximum is taken allows any sign, and keeps the top score's exponent at
  // exactly 0 however large it is.
  KW_DEVICE void ScaleAndMask(Span keys, Scores& scores) const {
    KW_UNROLL
    for (int index = 0; index < kBands * kKeys / 2; ++index) {
      float& score = scores[index / (kKeys / 2)][index % (kKeys / 2) / 4][index % 4];
      score = ptx::RoundedProduct(score, params_.base2_scale);
    }
    const int seen_by_first = task().queries.first + params_.pattern.diagonal + 1 - keys.first;
    if (keys.count == kKeys && seen_by_first >= kKeys) return;
    KW_UNROLL
    for (int part = 0; part < 2 * kBands; ++part) {
      const int query = WarpStart() + 8 * part + Lane() / 4;
      const int seen = Least(keys.count, seen_by_first + query) - 2 * int(Lane() % 4);
      KW_UNROLL
      for (int index = 0; index < kKeys / 4; ++index) {
        if (index / 2 * 8 + index % 2 >= seen) {
          scores[part / 2][index / 2][part % 2 * 2 + index % 2] = -INFINITY;
        }
      }
    }
  }

  // Turns scores into weights relative to the running maximum, and rescales what came before.
  KW_DEVICE void Softmax(Scores& scores) {
    KW_UNROLL
    for (int part = 0; part < 2 * kBands; ++part) {
      const int band = part / 2, half = part % 2;
      float maximum = maximum_[band][half];
      KW_UNROLL
      for (int index = 0; index < kKeys / 4; ++index) {
        maximum = fmaxf(maximum, scores[band][index / 2][2 * half + index % 2]);
      }
      maximum = fmaxf(maximum, ptx::ShuffleXor(maximum, 1));
      maximum = fmaxf(maximum, ptx::ShuffleXor(maximum, 2));
      const float correction = ptx::Exp2(maximum_[band][half] - maximum);
      maximum_[band][half] = maximum;

      float sum = sum_[band][half] * correction;
      KW_UNROLL
      for (int index = 0; index < kKeys / 4; ++index) {
        float& score = scores[band][index / 2][2 * half + index % 2];
        score = ptx::Exp2(score - maximum);
        sum += score;
      }
      sum_[band][half] = sum;
      KW_UNROLL
      for (int index = 0; index < kHeadSize / 4; ++index) {
        output_[band][index / 2][2 * half + index % 2] *= correction;
      }
    }
  }

  // Two neighbouring accumulators are laid out as one A operand, so the weights stay in place.
  KW_DEVICE void MultiplyValues(const char* tile, const Scores& weights) {
    const unsigned v_offset = Swizzled(Lane() % 16, Lane() / 16);
    KW_UNROLL
    for (int step = 0; step < kKeys / 16; ++step) {
      uint32_t p[kBands][4];
      KW_UNROLL
      for (int index = 0; index < 4 * kBands; ++index) {
        const float (&from)[4] = weights[index / 4][2 * step + index % 4 / 2];
        p[index / 4][index % 4] = ptx::Pack<kDtype>(from[index % 2 * 2], from[index % 2 * 2 + 1]);
      }
      KW_UNROLL
      for (int pair = 0; pair < kHeadSize / 16; ++pair) {
        uint32_t v[4];
        ptx::LoadMatricesTransposed(v, tile + Square(v_offset, step, pair));
        KW_UNROLL
        for (int band = 0; band < kBands; ++band) {
          ptx::Mma<kDtype>(output_[band][2 * pair], p[band], v[0], v[1]);
          ptx::Mma<kDtype>(output_[band][2 * pair + 1], p[band], v[2], v[3]);
        }
      }
    }
  }

  // Each warp gathers its output in its own rows of Q, which no other reads, to store whole chunks.
  KW_DEVICE void Finish() {
    char* const tile = ptx::SharedMemory();
    const Span queries = task().queries;
    ptx::SyncWarp();
    KW_UNROLL
    for (int part = 0; part < 2 * kBands; ++part) {
      const int band = part / 2, half = part % 2, query = WarpStart() + 8 * part + Lane() / 4;
      float sum = sum_[band][half];
      sum += ptx::ShuffleXor(sum, 1);
      sum += ptx::ShuffleXor(sum, 2);
      const float inverse = 1 / sum;
      KW_UNROLL
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        const float (&from)[4] = output_[band][chunk];
        const uint32_t pair =
            ptx::Pack<kDtype>(from[2 * half] * inverse, from[2 * half + 1] * inverse);
        *reinterpret_cast<uint32_t*>(tile + Swizzled(query, chunk) + Lane() % 4 * 4) =
            sum == 0 ? 0 : pair;
      }
      if (task().lse && Lane() % 4 == 0 && query < queries.count) {
        task().lse[queries.first + query] = maximum_[band][half] * float(M_LN2) + logf(sum);
      }
    }
    ptx::SyncWarp();
    KW_UNROLL
    for (int done = 0; done < kWarpQueries; done += 32 / kChunks) {
      const int query = WarpStart() + done + Lane() / kChunks, chunk = Lane() % kChunks;
      if (query < queries.count) {
        uint16_t* const to =
            task().out + (queries.first + query) * params_.out.row_stride + 8 * chunk;
        *reinterpret_cast<uint4*>(to) = *reinterpret_cast<uint4*>(tile + Swizzled(query, chunk));
      }
    }
  }

  const AttentionParams& params_;
  KeyWalk walk_;
  Span loading_ = {};
  int slot_ = kStages - 1;  // The one being read.
  float output_[kBands][kHeadSize / 8][4] = {};
  float maximum_[kBands][2];
  float sum_[kBands][2] = {};  // Over this thread's columns only, until the end.
};

template <class Tile>
KW_KERNEL(Tile::kThreads)
Attend(KW_PARAMETER(AttentionParams) params) {
  Tile::Run(params);
}

template <kw_dtype kDtype, int kHeadSize, int kQueries, int kKeys, int kWarps, int kStages>
struct Sm80Attention {
  using Tile = AttentionTile<kDtype, kHeadSize, kQueries, kKeys, kWarps, kStages>;
  static constexpr int kSharedBytes = Tile::kSharedBytes;

  static AttentionInstance Describe() {
    const auto function = &Attend<Tile>;
    return {kDtype,
            kHeadSize,
            kQueries,
            kKeys,
            {reinterpret_cast<const void*>(function), Tile::kThreads, kSharedBytes}};
  }
};

}  // namespace kw::cuda

#endif  // KERNELS_ATTENTION_CUDA_ATTENTION_KERNEL_H_
