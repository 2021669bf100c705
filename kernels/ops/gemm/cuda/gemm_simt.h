// A GEMM in true fp32, which tensor cores lack. Threads form a 16 x 16 grid, and each sums squares
// of 4 x 4 that lie 64 apart.
#pragma once

#include "kernels/ops/gemm/cuda/epilogue.h"

namespace kw::cuda {

// One operand's part of a step, on its way from global memory through registers to shared memory.
// `kSide` counts rows of A, or columns of B.
template <int kSide, int kDepth, bool kDepthIsContiguous, int kThreads>
class SimtOperand {
  static_assert(kSide * kDepth % kThreads == 0 && kSide % 64 == 0);

 public:
  struct alignas(16) Four {
    float of[4];
  };
  using Tile = Four[kDepth][kSide / 4 + 1];

  KW_DEVICE void Fetch(const void* matrix, int64_t stride, int first, int count, int depth, int k) {
    ForEachHeld([&](float& held, int side, int deep) {
      side += first, deep += depth;
      const int64_t offset = kDepthIsContiguous ? side * stride + deep : deep * stride + side;
      held = side < count && deep < k ? static_cast<const float*>(matrix)[offset] : 0;
    });
  }

  KW_DEVICE void Publish(Tile& tile) {
    ForEachHeld([&](float& held, int side, int deep) { tile[deep][side / 4].of[side % 4] = held; });
  }

 private:
  template <class Body>
  KW_DEVICE void ForEachHeld(const Body& body) {
    const unsigned thread = ptx::ThreadIndex();
    KW_UNROLL
    for (int i = 0; i < kSide * kDepth / kThreads; ++i) {
      const unsigned index = i * kThreads + thread;
      body(held_[i], kDepthIsContiguous ? index / kDepth : index % kSide,
           kDepthIsContiguous ? index % kDepth : index / kSide);
    }
  }

  float held_[kSide * kDepth / kThreads];
};

template <kw_dtype kDtype, Layout kA, Layout kB, int kM, int kN, int kK>
class SimtGemm {
  static_assert(kDtype == KW_FP32);
  using A = SimtOperand<kM, kK, kA == Layout::kRow, 256>;
  using B = SimtOperand<kN, kK, kB == Layout::kColumn, 256>;
  struct Stage {
    typename A::Tile a;
    typename B::Tile b;
  };
  using Sums = float[kM / 16][kN / 64][4];

 public:
  static constexpr int kThreads = 256;
  static constexpr int kSharedBytes = 2 * sizeof(Stage);

  static GemmInstance Describe() { return OwnInstance<SimtGemm>(kDtype, kA, kB, kM, kN, 1); }

  KW_DEVICE static void Run(const GemmParams& p) {
    const int down = (p.m + kM - 1) / kM;
    const int top = ptx::BlockIndex() % down * kM, left = ptx::BlockIndex() / down * kN;
    const int y = ptx::ThreadIndex() / 16, x = ptx::ThreadIndex() % 16;
    A a;
    B b;
    const auto fetch = [&](int depth) {
      a.Fetch(p.a, p.a_stride, top, p.m, depth, p.k);
      b.Fetch(p.b, p.b_stride, left, p.n, depth, p.k);
    };
    Sums sums = {};
    fetch(0);
    for (int depth = 0; depth < p.k; depth += kK) {
      // With two stages, one barrier both publishes this one and frees the other.
      Stage& stage = reinterpret_cast<Stage*>(ptx::SharedMemory())[depth / kK % 2];
      a.Publish(stage.a);
      b.Publish(stage.b);
      ptx::SyncBlock();
      fetch(depth + kK);
      Multiply(stage, y, x, sums);
    }
    KW_UNROLL
    for (int index = 0; index < kM / 16 * (kN / 64); ++index) {
      const int row = index / (kN / 64), square = index % (kN / 64);
      StoreSums<kDtype>(p, top + row / 4 * 64 + 4 * y + row % 4, left + 64 * square + 4 * x,
                        sums[row][square]);
    }
  }

 private:
  KW_DEVICE static void Multiply(const Stage& stage, int y, int x, Sums& sums) {
    KW_UNROLL
    for (int deep = 0; deep < kK; ++deep) {
      KW_UNROLL
      for (int square = 0; square < kM / 64 * (kN / 64); ++square) {
        const int i = square / (kN / 64), j = square % (kN / 64);
        const typename A::Four a = stage.a[deep][16 * i + y];
        const typename B::Four b = stage.b[deep][16 * j + x];
        KW_UNROLL
        for (int at = 0; at < 16; ++at)
          sums[4 * i + at / 4][j][at % 4] += a.of[at / 4] * b.of[at % 4];
      }
    }
  }
};

}  // namespace kw::cuda
