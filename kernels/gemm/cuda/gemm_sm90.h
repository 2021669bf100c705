// CUTLASS's persistent, warp-specialised GEMM for Hopper: TMA and WGMMA.
#ifndef KERNELS_GEMM_CUDA_GEMM_SM90_H_
#define KERNELS_GEMM_CUDA_GEMM_SM90_H_

#include "kernels/gemm/cuda/cutlass_types.h"

#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/device/gemm_universal_adapter.h"
#include "cutlass/gemm/kernel/gemm_universal.hpp"

namespace kw::cuda {

// Two warp groups share each tile.
struct Cooperative {
  using Mainloop = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
  using Epilogue = cutlass::epilogue::TmaWarpSpecializedCooperative;
};

// Two warp groups take tiles in turn, so that one's epilogue hides behind the other's products.
struct Pingpong {
  using Mainloop = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
  using Epilogue = cutlass::epilogue::TmaWarpSpecialized;
};

template <kw_dtype kDtype, Layout kA, Layout kB, int kM, int kN, int kK, int kClusterM,
          int kClusterN, int kStages, class Schedule>
struct Sm90Gemm {
  static constexpr int kAlignment = 8;  // TMA moves multiples of 16 bytes.
  using Element = CutlassElement<kDtype>;
  using Tile = cute::Shape<cute::Int<kM>, cute::Int<kN>, cute::Int<kK>>;
  using Cluster = cute::Shape<cute::Int<kClusterM>, cute::Int<kClusterN>, cute::_1>;
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, Element,
      cutlass::layout::RowMajor, kAlignment, Element, cutlass::layout::RowMajor, kAlignment,
      typename Schedule::Epilogue>::CollectiveOp;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, CutlassLayout<kA>, kAlignment,
      Element, CutlassLayout<kB>, kAlignment, float, Tile, Cluster,
      cutlass::gemm::collective::StageCount<kStages>, typename Schedule::Mainloop>::CollectiveOp;
  using Kernel =
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;
  static constexpr int kSharedBytes = Kernel::SharedStorageSize;

  // Of a stride's first two modes, the contiguous one is a compile-time 1. The third is the batch.
  template <class Stride>
  static Stride StrideOf(int64_t leading) {
    Stride stride{};
    constexpr bool kFirstIsContiguous = cute::is_static_v<cute::tuple_element_t<0, Stride>>;
    cute::get<kFirstIsContiguous ? 1 : 0>(stride) = leading;
    return stride;
  }

  // Walking the tiles in strips keeps their operands in the L2 cache. CUTLASS pads the grid to
  // whole strips and computes the padding, so take the widest strip that needs none.
  static int StripWidth(const GemmParams& p) {
    const int down = cute::ceil_div(p.m, kM * kClusterM);
    const int across = cute::ceil_div(p.n, kN * kClusterN);
    int width = 8;
    while (down % width || across % width) width /= 2;
    return width;
  }

  static const char* Launch(const GemmParams& p, int device, int multiprocessors, void* stream) {
    typename Gemm::Arguments arguments{};
    arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
    arguments.problem_shape = {p.m, p.n, p.k, 1};
    arguments.mainloop.ptr_A = static_cast<const Element*>(p.a);
    arguments.mainloop.dA = StrideOf<typename Kernel::StrideA>(p.a_stride);
    arguments.mainloop.ptr_B = static_cast<const Element*>(p.b);
    arguments.mainloop.dB = StrideOf<typename Kernel::StrideB>(p.b_stride);
    arguments.epilogue.ptr_C = static_cast<const Element*>(p.c);
    arguments.epilogue.dC = StrideOf<typename Kernel::StrideC>(p.c_stride);
    arguments.epilogue.ptr_D = static_cast<Element*>(p.c);
    arguments.epilogue.dD = StrideOf<typename Kernel::StrideD>(p.c_stride);
    arguments.epilogue.thread.alpha = p.alpha;
    arguments.epilogue.thread.beta = p.beta;
    arguments.hw_info.device_id = device;
    arguments.hw_info.sm_count = multiprocessors;
    arguments.scheduler.max_swizzle_size = StripWidth(p);
    return LaunchCutlass<Gemm>(arguments, stream);
  }

  static GemmInstance Describe() {
    return {Architecture::kSm90, kDtype, kA, kB, kM, kN, kAlignment, kSharedBytes, Launch};
  }
};

}  // namespace kw::cuda

#endif  // KERNELS_GEMM_CUDA_GEMM_SM90_H_
