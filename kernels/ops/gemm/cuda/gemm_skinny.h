// A GEMM for few rows, as in decoding, where reading B is all the work. Narrow tiles give every
// multiprocessor a part of B, and a block's warps share the depth of each stage.
#pragma once

#include "kernels/ops/gemm/cuda/epilogue.h"

namespace kw::cuda {

// kLines contiguous lines in shared memory. 16 spare bytes after each spread them over the banks.
template <int kLines, int kLength, int kThreads>
struct PaddedTile {
  static constexpr int kChunks = kLength / 8;
  static_assert(kLines * kChunks % kThreads == 0 && kChunks % 2 == 0);

  // What lies outside the matrix becomes zeros.
  KW_DEVICE void StartCopy(const void* matrix, int64_t stride, int line, int lines, int offset,
                           int length) {
    KW_UNROLL
    for (int done = 0; done < kLines * kChunks; done += kThreads) {
      const int index = done + ptx::ThreadIndex(), down = index / kChunks,
                across = index % kChunks * 8;
      const bool inside = line + down < lines && offset + across < length;
      const int64_t from = inside ? (line + down) * stride + offset + across : 0;
      ptx::CopyAsync(&at[down][across], static_cast<const uint16_t*>(matrix) + from, inside);
    }
  }

  uint16_t at[kLines][kLength + 8];
};

template <kw_dtype kDtype, Layout kA, Layout kB, int kM, int kN, int kK, int kStages>
class SkinnyGemm {
  static constexpr int kWarps = 4;
  static_assert(kA == Layout::kRow && kM == 16 && kN % 16 == 0 && kK % (16 * kWarps) == 0);

  struct Stage {
    PaddedTile<kM, kK, 32 * kWarps> a;
    PaddedTile<kB == Layout::kRow ? kK : kN, kB == Layout::kRow ? kN : kK, 32 * kWarps> b;
  };
  using PartialSums = float[kWarps][kM][kN + 8];  // They take the stages' place at the end.

 public:
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kSharedBytes = kStages * sizeof(Stage);
  static_assert(sizeof(PartialSums) <= kSharedBytes);

  static GemmInstance Describe() { return OwnInstance<SkinnyGemm>(kDtype, kA, kB, kM, kN, 8); }

  KW_DEVICE static void Run(const GemmParams& p) {
    // Blocks that share columns of B are neighbours, and so find them in the L2 cache.
    const int down = (p.m + kM - 1) / kM;
    const int top = ptx::BlockIndex() % down * kM, left = ptx::BlockIndex() / down * kN;
    Stage* const stages = reinterpret_cast<Stage*>(ptx::SharedMemory());
    const auto produce = [&](int step) {
      Stage& stage = stages[step % kStages];
      if (step * kK < p.k) {
        stage.a.StartCopy(p.a, p.a_stride, top, p.m, step * kK, p.k);
        if constexpr (kB == Layout::kRow) {
          stage.b.StartCopy(p.b, p.b_stride, step * kK, p.k, left, p.n);
        } else {
          stage.b.StartCopy(p.b, p.b_stride, left, p.n, step * kK, p.k);
        }
      }
      ptx::CommitCopies();
    };
    for (int step = 0; step < kStages - 1; ++step) produce(step);
    float sums[kN / 8][4] = {};
    for (int step = 0; step * kK < p.k; ++step) {
      ptx::WaitCopies<kStages - 2>();
      ptx::SyncBlock();
      produce(step + kStages - 1);
      Multiply(stages[step % kStages], sums);
    }
    ptx::SyncBlock();
    Finish(p, top, left, sums);
  }

 private:
  KW_DEVICE static void Multiply(const Stage& stage, float (&sums)[kN / 8][4]) {
    const int lane = ptx::Lane();
    KW_UNROLL
    for (int done = 0; done < kK; done += 16 * kWarps) {
      const int depth = done + ptx::ThreadIndex() / 32 * 16;
      uint32_t a[4], b[4];
      ptx::LoadMatrices(a, &stage.a.at[lane % 16][depth + lane / 16 * 8]);
      KW_UNROLL
      for (int pair = 0; pair < kN / 16; ++pair) {
        const int column = 16 * pair + lane / 16 * 8;
        if constexpr (kB == Layout::kRow) {
          ptx::LoadMatricesTransposed(b, &stage.b.at[depth + lane % 16][column]);
        } else {
          ptx::LoadMatrices(b, &stage.b.at[column + lane % 8][depth + lane / 8 % 2 * 8]);
        }
        ptx::Mma<kDtype>(sums[2 * pair], a, b[0], b[1]);
        ptx::Mma<kDtype>(sums[2 * pair + 1], a, b[2], b[3]);
      }
    }
  }

  KW_DEVICE static void Finish(const GemmParams& p, int top, int left,
                               const float (&sums)[kN / 8][4]) {
    PartialSums& partial = *reinterpret_cast<PartialSums*>(ptx::SharedMemory());
    const int thread = ptx::ThreadIndex(), lane = thread % 32;
    KW_UNROLL
    for (int index = 0; index < kN / 2; ++index) {
      partial[thread / 32][lane / 4 + index % 4 / 2 * 8][index / 4 * 8 + lane % 4 * 2 + index % 2] =
          sums[index / 4][index % 4];
    }
    ptx::SyncBlock();
    for (int index = thread; index < kM * kN; index += kThreads) {
      float total[1] = {};
      KW_UNROLL
      for (int warp = 0; warp < kWarps; ++warp) total[0] += partial[warp][index / kN][index % kN];
      StoreSums<kDtype>(p, top + index / kN, left + index % kN, total);
    }
  }
};

}  // namespace kw::cuda
