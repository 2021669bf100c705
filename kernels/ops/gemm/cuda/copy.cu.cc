// Copies a matrix between any two sets of strides. A tile passes through shared memory, so that
// both sides are touched along their contiguous axis.
#include "kernels/cuda/ptx.h"
#include "kernels/ops/gemm/cuda/instance.h"

namespace kw::cuda {

template <class Bits>
struct CopyTile {
  static constexpr int kSide = kCopyTileSide, kThreads = 256;
  // One more bank for each row, so that a column lies in all of them.
  static constexpr int kPitch = kSide + 4 / sizeof(Bits);
  static constexpr int kSharedBytes = kSide * kPitch * sizeof(Bits);

  KW_DEVICE static void Run(const CopyParams& p) {
    Sweep(p, p.from, [&](Bits& held, int row, int column) {
      held = row < p.from_rows && column < p.from_columns ? At(p.from, row, column) : 0;
    });
    ptx::SyncBlock();
    Sweep(p, p.to, [&](Bits& held, int row, int column) {
      if (row < p.to_rows && column < p.to_columns) At(p.to, row, column) = held;
    });
  }

  KW_DEVICE static Bits& At(const kw_matrix& matrix, int row, int column) {
    return static_cast<Bits*>(matrix.data)[row * matrix.row_stride + column * matrix.column_stride];
  }

  template <class Body>
  KW_DEVICE static void Sweep(const CopyParams& p, const kw_matrix& along, const Body& body) {
    const int across = (p.to_columns + kSide - 1) / kSide;
    const int top = ptx::BlockIndex() / across * kSide, left = ptx::BlockIndex() % across * kSide;
    const int fast = ptx::ThreadIndex() % kSide, first = ptx::ThreadIndex() / kSide;
    const bool by_columns = along.row_stride == 1;
    KW_UNROLL
    for (int done = 0; done < kSide; done += kThreads / kSide) {
      const int row = by_columns ? fast : first + done, column = by_columns ? first + done : fast;
      Bits* const tile = reinterpret_cast<Bits*>(ptx::SharedMemory());
      body(tile[row * kPitch + column], top + row, left + column);
    }
  }
};

Entry<CopyParams> CopyEntry(kw_dtype dtype) {
  return dtype == KW_FP32 ? KernelEntry<CopyTile<uint32_t>, CopyParams>()
                          : KernelEntry<CopyTile<uint16_t>, CopyParams>();
}

}  // namespace kw::cuda
