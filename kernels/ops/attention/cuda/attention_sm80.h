// Block-sparse attention with mma.sync. A block of threads owns one tile of queries and streams the
// keys that it sees through shared memory; scores and output never leave the registers.
#ifndef KERNELS_OPS_ATTENTION_CUDA_ATTENTION_SM80_H_
#define KERNELS_OPS_ATTENTION_CUDA_ATTENTION_SM80_H_

#include "kernels/ops/attention/cuda/query_band.h"

namespace kw::cuda {

// Shared memory holds Q, then a ring of kStages slots that K and V tiles fill in turn, then the
// keys that each K slot holds, each warp's walk, and the task.
template <kw_dtype kDtype, int kHeadSize, int kQueries, int kKeys, int kWarps, int kStages>
class Sm80Attention {
  using Walk = KeyWalk<kKeys>;
  static constexpr int kRowBytes = 2 * kHeadSize;
  static constexpr int kChunks = kRowBytes / 16;  // A chunk is 16 bytes: one copy, or a matrix row.
  static constexpr int kSlotBytes = kKeys * kRowBytes;
  static constexpr int kRingStart = kQueries * kRowBytes;
  static constexpr int kKeysStart = kRingStart + kStages * kSlotBytes;
  static constexpr int kWalksStart = kKeysStart + kStages * sizeof(Stretch);
  static constexpr int kTaskStart = kWalksStart + kWarps * sizeof(Walk);
  static constexpr int kWarpQueries = kQueries / kWarps;
  static constexpr int kBands = kWarpQueries / 16;

 public:
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kSharedBytes = kTaskStart + sizeof(Task);

  static AttentionInstance Describe() {
    const auto entry = KernelEntry<Sm80Attention, AttentionParams>();
    return {Architecture::kSm80, kDtype, kHeadSize, kQueries, kKeys, entry};
  }

  KW_DEVICE static void Run(const AttentionParams& params) {
    if (ptx::Warp() == 0) {
      const Task found = TaskOfThisBlock<kQueries>(params);
      if (ptx::ThreadIndex() == 0) task() = found;
    }
    ptx::SyncBlock();
    if (!task().queries.empty()) Sm80Attention(params).Attend();
  }

 private:
  static constexpr int kRowsPerCopy = kThreads / kChunks;
  static_assert(kChunks % 8 == 0 && kRowsPerCopy % 8 == 0, "the swizzle spans 8 x 8 chunks");
  static_assert(kQueries % (16 * kWarps) == 0 && kKeys % 16 == 0, "an mma takes 16 x 16");
  static_assert(kQueries % kRowsPerCopy == 0 && kKeys % kRowsPerCopy == 0);
  static_assert(kStages >= 2);

  using Band = QueryBand<kDtype, kHeadSize, kKeys>;
  using Scores = typename Band::Scores[kBands];

  KW_DEVICE explicit Sm80Attention(const AttentionParams& params) : params_(params) {
    Walk& stored = WalkOfThisWarp();
    if (ptx::Lane() == 0) stored = Walk(params.pattern, task());
    ptx::SyncWarp();
  }

  KW_DEVICE static unsigned WarpStart() { return ptx::ThreadIndex() / 32 * kWarpQueries; }
  KW_DEVICE static Task& task() {
    return *reinterpret_cast<Task*>(ptx::SharedMemory() + kTaskStart);
  }
  KW_DEVICE static Stretch& KeysIn(int slot) {
    return reinterpret_cast<Stretch*>(ptx::SharedMemory() + kKeysStart)[slot];
  }
  KW_DEVICE static Walk& WalkOfThisWarp() {
    return reinterpret_cast<Walk*>(ptx::SharedMemory() + kWalksStart)[ptx::Warp()];
  }
  KW_DEVICE static char* Slot(int slot) {
    return ptx::SharedMemory() + kRingStart + slot * kSlotBytes;
  }

  // Moves a swizzled offset in a tile's first 16 x 16 elements to another such square. Moves by
  // 8 rows or 8 chunks leave the swizzle alone, and fold into the instruction as constants.
  KW_DEVICE static unsigned Square(unsigned offset, int down, int across) {
    return (offset ^ across % 4 * 32) + across / 4 * 128 + down * 16 * kRowBytes;
  }

  // Rows past the stretch become zeros: whatever follows it in memory may be NaN, or not ours.
  template <int kRows>
  KW_DEVICE static void StartCopy(char* tile, const uint16_t* head, int64_t stride, Stretch rows) {
    const int row = ptx::ThreadIndex() / kChunks, chunk = ptx::ThreadIndex() % kChunks;
    char* const to = tile + Swizzled<kHeadSize>(row, chunk);
    const uint16_t* from = head + (rows.first + row) * stride + 8 * chunk;
    KW_UNROLL
    for (int done = 0; done < kRows; done += kRowsPerCopy, from += kRowsPerCopy * stride) {
      ptx::CopyAsync(to + done * kRowBytes, from, done < rows.end - rows.first - row);
    }
  }

  KW_DEVICE Stretch NextKeys() const {
    Walk& stored = WalkOfThisWarp();
    Walk walk = stored;
    const Stretch keys = walk.Next(params_.pattern, task());
    ptx::SyncWarp();
    if (ptx::Lane() == 0) stored = walk;
    return keys;
  }

  // Starts to load the next tile of K0, V0, K1, V1... Every call commits a group, if only an empty
  // one, so that a constant number of groups is in flight.
  KW_DEVICE void Produce(int slot, bool is_k) {
    const kw_attention_forward_args& args = params_.pattern.args;
    const Stretch keys = is_k ? NextKeys() : KeysIn(slot == 0 ? kStages - 1 : slot - 1);
    if (is_k && ptx::ThreadIndex() == 0) KeysIn(slot) = keys;
    if (!keys.empty()) {
      const int64_t stride = is_k ? args.k.row_stride : args.v.row_stride;
      StartCopy<kKeys>(Slot(slot), is_k ? task().k : task().v, stride, keys);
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
    StartCopy<kQueries>(ptx::SharedMemory(), task().q, params_.pattern.args.q.row_stride,
                        task().queries);
    KW_UNROLL
    for (int slot = 0; slot < kStages - 1; ++slot) {
      if (slot % 2) ptx::SyncBlock();  // V's keys are read from the slot before.
      Produce(slot, slot % 2 == 0);
    }
    while (true) {
      const int k_slot = Consume(true);
      const Stretch keys = KeysIn(k_slot);
      if (keys.empty()) break;
      Scores scores = {};
      MultiplyKeys(Slot(k_slot), scores);
      KW_UNROLL
      for (int band = 0; band < kBands; ++band) {
        Band::ScaleAndMask(params_, task(), WarpStart() + 16 * band, keys, scores[band]);
      }
      KW_UNROLL
      for (int band = 0; band < kBands; ++band) {
        bands_[band].Weigh(scores[band]);
        bands_[band].Rescale();
      }
      MultiplyValues(Slot(Consume(false)), scores);
    }
    ptx::WaitCopies<0>();
    // No other warp reads these rows of Q.
    float zero = 0;
    KW_UNROLL
    for (int band = 0; band < kBands; ++band) {
      zero += bands_[band].Finish(params_, task(), WarpStart() + 16 * band, ptx::SharedMemory());
    }
    if (SumOfWarp(zero) == 0) return;
    MendOutput<kDtype, kHeadSize>(params_, task(), WarpStart(), kWarpQueries);
  }

  KW_DEVICE static void MultiplyKeys(const char* tile, Scores& scores) {
    const unsigned lane = ptx::Lane();
    const unsigned q_offset = Swizzled<kHeadSize>(WarpStart() + lane % 16, lane / 16);
    const unsigned k_offset = Swizzled<kHeadSize>(lane % 8 + lane / 16 * 8, lane / 8 % 2);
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

  KW_DEVICE void MultiplyValues(const char* tile, const Scores& weights) {
    const unsigned v_offset = Swizzled<kHeadSize>(ptx::Lane() % 16, ptx::Lane() / 16);
    KW_UNROLL
    for (int step = 0; step < kKeys / 16; ++step) {
      uint32_t p[kBands][4];
      KW_UNROLL
      for (int band = 0; band < kBands; ++band) Band::Round(weights[band], step, p[band]);
      KW_UNROLL
      for (int pair = 0; pair < kHeadSize / 16; ++pair) {
        uint32_t v[4];
        ptx::LoadMatricesTransposed(v, tile + Square(v_offset, step, pair));
        KW_UNROLL
        for (int band = 0; band < kBands; ++band) {
          ptx::Mma<kDtype>(bands_[band].output[2 * pair], p[band], v[0], v[1]);
          ptx::Mma<kDtype>(bands_[band].output[2 * pair + 1], p[band], v[2], v[3]);
        }
      }
    }
  }

  const AttentionParams& params_;
  int slot_ = kStages - 1;  // The one being read.
  Band bands_[kBands];
};

}  // namespace kw::cuda

#endif  // KERNELS_OPS_ATTENTION_CUDA_ATTENTION_SM80_H_
