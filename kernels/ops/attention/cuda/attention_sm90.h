// Block-sparse attention for Hopper. One warp walks the keys and loads them with TMA. Two
// warpgroups, of 64 queries each, multiply them with wgmma.
#ifndef KERNELS_OPS_ATTENTION_CUDA_ATTENTION_SM90_H_
#define KERNELS_OPS_ATTENTION_CUDA_ATTENTION_SM90_H_

#include "kernels/cuda/ptx_sm90.h"
#include "kernels/ops/attention/cuda/query_band.h"

namespace kw::cuda {

// With kOverlap, a warpgroup takes the softmax of one tile while the values of the one before are
// being multiplied, and the two warpgroups take turns to start their products.
enum class AttentionSchedule { kSerial, kOverlap };

// Rows of K, V or Q as TMA lays them out, and wgmma's descriptors of 16 of their rows or columns.
template <int kRows, int kHeadSize>
struct PanelledTile {
  static constexpr int kPanels = kHeadSize / kPanelWidth, kRowBytes = 2 * kPanelWidth;

  // From row `row` on, to be summed over columns 16 * step and the next 15.
  KW_DEVICE uint64_t Columns(int row, int step) const {
    return ptx::Descriptor(ptx::SharedAddress(this), 16, 8 * kRowBytes) +
           (step / 4 * kRows * kRowBytes + row * kRowBytes + step % 4 * 32) / 16;
  }

  // Every column, to be summed over rows 16 * step and the next 15.
  KW_DEVICE uint64_t Rows(int step) const {
    return ptx::Descriptor(ptx::SharedAddress(this), kRows * kRowBytes, 8 * kRowBytes) +
           step * 16 * kRowBytes / 16;
  }

  KW_DEVICE void StartLoad(const TensorMap& map, int row, int head, int batch,
                           ptx::Barrier& landed) {
    ptx::ArriveExpecting(landed, sizeof panels);
    KW_UNROLL
    for (int panel = 0; panel < kPanels; ++panel) {
      ptx::LoadTensor(&panels[panel][0], map, {panel * kPanelWidth, row, head, batch}, landed);
    }
  }

  // A whole warp calls this. The swizzle moves nothing out of its row.
  KW_DEVICE void ZeroFrom(int row) {
    for (int chunk = 8 * row + ptx::Lane(); chunk < 8 * kRows; chunk += 32) {
      KW_UNROLL
      for (int panel = 0; panel < kPanels; ++panel) panels[panel][chunk] = {};
    }
  }

  uint4 panels[kPanels][8 * kRows];
};

template <kw_dtype kDtype, int kHeadSize, int kQueries, int kKeys, int kStages,
          AttentionSchedule kSchedule>
class Sm90Attention {
  static constexpr int kConsumerWarps = 8;
  // Together, the 168 that each of three warpgroups starts with.
  static constexpr int kProducerRegisters = 56, kConsumerRegisters = 224;
  static_assert(kQueries == 16 * kConsumerWarps && kStages >= 2);

  // A stage is "full" once its tile has landed, and "free" once every consumer has read it.
  struct Shared {
    PanelledTile<kQueries, kHeadSize> q;
    PanelledTile<kKeys, kHeadSize> k[kStages], v[kStages];
    Stretch keys[kStages];  // Those of k. Only the producer walks, so all agree on their number.
    ptx::Barrier k_full[kStages], k_free[kStages], v_full[kStages], v_free[kStages];
    ptx::Barrier q_full, q_free, v_untrimmed, turn[2];
    Task task;
  };

 public:
  static constexpr int kThreads = 128 + 32 * kConsumerWarps;
  static constexpr int kSharedBytes = sizeof(Shared);

  static AttentionInstance Describe() {
    const auto entry = KernelEntry<Sm90Attention, AttentionParams>();
    return {Architecture::kSm90, kDtype, kHeadSize, kQueries, kKeys, entry};
  }

  KW_DEVICE static void Run(const AttentionParams& params) {
    const int warp = ptx::Warp();
    if (warp == 0) {
      const Task found = TaskOfThisBlock<kQueries>(params);
      if (ptx::Lane() == 0) shared().task = found;
    } else if (ptx::ThreadIndex() == 32) {
      InitBarriers();
    }
    ptx::SyncBlock();
    if (shared().task.queries.empty()) return;
    if (warp < 4) {
      ptx::ReleaseRegisters<kProducerRegisters>();
      if (warp == 0) Produce(params);
    } else {
      ptx::AcquireRegisters<kConsumerRegisters>();
      Sm90Attention(params, warp - 4).Consume();
    }
  }

 private:
  using Band = QueryBand<kDtype, kHeadSize, kKeys>;

  // A place in the ring. Waiting for the phase before a barrier's first passes at once.
  struct Place {
    KW_DEVICE Place Next() const {
      return stage == kStages - 1 ? Place{0, phase ^ 1} : Place{stage + 1, phase};
    }
    int stage = 0, phase = 0;
  };

  KW_DEVICE static Shared& shared() { return *reinterpret_cast<Shared*>(ptx::SharedMemory()); }

  KW_DEVICE static void InitBarriers() {
    Shared& s = shared();
    for (int stage = 0; stage < kStages; ++stage) {
      ptx::InitBarrier(s.k_full[stage], 1);
      ptx::InitBarrier(s.v_full[stage], 1);
      ptx::InitBarrier(s.k_free[stage], kConsumerWarps);
      ptx::InitBarrier(s.v_free[stage], kConsumerWarps);
    }
    ptx::InitBarrier(s.q_full, 1);
    ptx::InitBarrier(s.q_free, kConsumerWarps);
    ptx::InitBarrier(s.v_untrimmed, 1);
    for (ptx::Barrier& turn : s.turn) ptx::InitBarrier(turn, kConsumerWarps / 2);
    ptx::FenceAsyncProxy();
  }

  // Only the first lane waits: another could lag, and then miss a whole phase.
  KW_DEVICE static void Produce(const AttentionParams& params) {
    Shared& s = shared();
    const Task& task = s.task;
    const bool leads = ptx::Lane() == 0;
    if (leads) s.q.StartLoad(params.q_map, task.queries.first, task.head, task.batch, s.q_full);
    KeyWalk<kKeys> walk(params.pattern, task);
    int trimmed = 0;
    Place before;
    Stretch waiting = {0, 0};
    for (Place at;; before = at, at = at.Next()) {
      const Stretch keys = walk.Next(params.pattern, task);
      if (leads) {
        ptx::Wait(s.k_free[at.stage], at.phase ^ 1);
        s.keys[at.stage] = keys;
        if (keys.empty()) {
          ptx::Arrive(s.k_full[at.stage]);
        } else {
          s.k[at.stage].StartLoad(params.k_map, keys.first, task.kv_head, task.batch,
                                  s.k_full[at.stage]);
        }
      }
      // Overlapping consumers take a tile's values with the next one's keys, so V is a step behind.
      constexpr bool kLags = kSchedule == AttentionSchedule::kOverlap;
      ProduceValues(params, kLags ? before : at, kLags ? waiting : keys, trimmed);
      if (keys.empty()) return;
      waiting = keys;
    }
  }

  KW_DEVICE static void ProduceValues(const AttentionParams& params, Place at, Stretch keys,
                                      int& trimmed) {
    Shared& s = shared();
    const bool leads = ptx::Lane() == 0;
    // TMA gives zeros only past the tensor's end. Other values past the keys may be NaN.
    const bool trims = !keys.empty() && keys.size() < kKeys && keys.end < params.pattern.args.s_kv;
    if (leads && !keys.empty()) {
      ptx::Wait(s.v_free[at.stage], at.phase ^ 1);
      s.v[at.stage].StartLoad(params.v_map, keys.first, s.task.kv_head, s.task.batch,
                              trims ? s.v_untrimmed : s.v_full[at.stage]);
      if (trims) ptx::Wait(s.v_untrimmed, trimmed++ % 2);
    }
    ptx::SyncWarp();
    if (!trims) return;
    s.v[at.stage].ZeroFrom(keys.size());
    ptx::FenceAsyncProxy();
    ptx::SyncWarp();
    if (leads) ptx::Arrive(s.v_full[at.stage]);
  }

  KW_DEVICE Sm90Attention(const AttentionParams& params, int warp) : params_(params), warp_(warp) {}

  KW_DEVICE void Consume() {
    Shared& s = shared();
    ptx::Wait(s.q_full, 0);
    if constexpr (kSchedule == AttentionSchedule::kOverlap) {
      AttendOverlapped();
    } else {
      AttendSerially();
    }
    ArriveAsWarp(s.q_free);
    ptx::Wait(s.q_free, 0);
    const float zero = band_.Finish(params_, s.task, 16 * warp_, reinterpret_cast<char*>(&s.q));
    if (SumOfWarp(zero) != 0) MendOutput<kDtype, kHeadSize>(params_, s.task, 16 * warp_, 16);
  }

  KW_DEVICE void AttendSerially() {
    for (Place at; AwaitKeys(at); at = at.Next()) {
      StartScores(at);
      AwaitScoresAndWeigh<0>(at);
      PrepareValues();
      StartValues(at);
      AwaitValues(at);
    }
  }

  KW_DEVICE void AttendOverlapped() {
    Place at;
    if (!AwaitKeys(at)) return;
    StartScores(at);
    AwaitScoresAndWeigh<0>(at);
    PrepareValues();
    const int group = warp_ / 4;
    for (int turn = group ^ 1; AwaitKeys(at.Next()); turn ^= 1) {
      const Place next = at.Next();
      ptx::Wait(shared().turn[group], turn);
      StartScores(next);
      StartValues(at);
      ArriveAsWarp(shared().turn[group ^ 1]);
      AwaitScoresAndWeigh<1>(next);
      // This passes at once. Without its branch, ptxas would await the values before the softmax.
      ptx::Pin(scores_);
      AwaitLoadOfValues(at);
      AwaitValues(at);
      PrepareValues();
      at = next;
    }
    StartValues(at);
    AwaitValues(at);
  }

  // One lane speaks for all, so none of them may still be reading.
  KW_DEVICE static void ArriveAsWarp(ptx::Barrier& barrier) {
    ptx::SyncWarp();
    if (ptx::Lane() == 0) ptx::Arrive(barrier);
  }

  // False after the last tile.
  KW_DEVICE bool AwaitKeys(Place at) {
    ptx::Wait(shared().k_full[at.stage], at.phase);
    keys_ = shared().keys[at.stage];
    return !keys_.empty();
  }

  KW_DEVICE void StartScores(Place at) {
    ptx::Pin(scores_);
    ptx::FenceProducts();
    const auto q = [&](int step) { return shared().q.Columns(warp_ / 4 * 64, step); };
    const auto k = [&](int step) { return shared().k[at.stage].Columns(0, step); };
    ptx::MultiplyTiles<kDtype, false>(scores_, q(0), k(0));
    KW_UNROLL
    for (int step = 1; step < kHeadSize / 16; ++step) {
      ptx::MultiplyTiles<kDtype, true>(scores_, q(step), k(step));
    }
    ptx::CommitProducts();
  }

  template <int kLaterGroups>
  KW_DEVICE void AwaitScoresAndWeigh(Place at) {
    ptx::WaitProducts<kLaterGroups>();
    ptx::Pin(scores_);
    ArriveAsWarp(shared().k_free[at.stage]);
    Band::ScaleAndMask(params_, shared().task, 16 * warp_, keys_, scores_);
    band_.Weigh(scores_);
  }

  KW_DEVICE void PrepareValues() {
    band_.Rescale();
    KW_UNROLL
    for (int step = 0; step < kKeys / 16; ++step) Band::Round(scores_, step, weights_[step]);
    ptx::Pin(weights_);
    ptx::Pin(band_.output);
  }

  KW_DEVICE static void AwaitLoadOfValues(Place at) {
    ptx::Wait(shared().v_full[at.stage], at.phase);
  }

  KW_DEVICE void StartValues(Place at) {
    AwaitLoadOfValues(at);
    ptx::FenceProducts();
    KW_UNROLL
    for (int step = 0; step < kKeys / 16; ++step) {
      ptx::MultiplyRegisters<kDtype>(band_.output, weights_[step], shared().v[at.stage].Rows(step));
    }
    ptx::CommitProducts();
  }

  KW_DEVICE void AwaitValues(Place at) {
    ptx::WaitProducts<0>();
    ptx::Pin(band_.output);
    ArriveAsWarp(shared().v_free[at.stage]);
  }

  const AttentionParams& params_;
  const int warp_;  // Among the consumers.
  Stretch keys_;
  Band band_;
  typename Band::Scores scores_ = {};
  uint32_t weights_[kKeys / 16][4];
};

}  // namespace kw::cuda

#endif  // KERNELS_OPS_ATTENTION_CUDA_ATTENTION_SM90_H_
