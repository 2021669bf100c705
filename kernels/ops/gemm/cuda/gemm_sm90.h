// CUTLASS's persistent, warp-specialised GEMM for Hopper: TMA and WGMMA.
#pragma once

#include "kernels/ops/gemm/cuda/cutlass_types.h"

// Under NDEBUG, CuTe goes on after it has failed to make a tensor map. Ours throws.
#include "cutlass/cuda_host_adapter.hpp"
#include "kernels/cuda/tensor_map.h"
#undef CUTLASS_CUDA_DRIVER_WRAPPER_CALL
#define CUTLASS_CUDA_DRIVER_WRAPPER_CALL(function) KW_CHECKED_##function
#define KW_CHECKED_cuTensorMapEncodeTiled kw::cuda::EncodeTensorMap
#define KW_CHECKED_cuTensorMapEncodeIm2col cutlass::call_cuTensorMapEncodeIm2col

#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/device/gemm_universal_adapter.h"
#include "cutlass/gemm/kernel/gemm_universal.hpp"
#include "kernels/ops/gemm/cuda/strips.h"

namespace kw::cuda {

// CUTLASS's own strips pad the grid, and it computes the padding. This takes its plain order, row
// after row of clusters, and moves each cluster to its place in strips that need none.
template <int kClusterM, int kClusterN>
class StripScheduler : public cutlass::gemm::kernel::detail::PersistentTileSchedulerSm90 {
 public:
  using PersistentTileSchedulerSm90::PersistentTileSchedulerSm90;

  KW_DEVICE WorkTileInfo get_current_work() const {
    WorkTileInfo work = PersistentTileSchedulerSm90::get_current_work();
    if (!work.is_valid()) return work;
    const uint32_t rows = scheduler_params.problem_tiles_m_,
                   columns = scheduler_params.problem_tiles_n_;
    const GridPlace place =
        PlaceInStrips(work.M_idx / kClusterM * columns + work.N_idx / kClusterN, rows, columns);
    work.M_idx = place.down * kClusterM + work.M_idx % kClusterM;
    work.N_idx = place.across * kClusterN + work.N_idx % kClusterN;
    return work;
  }

  // The base's versions of these would not call the one above.
  template <class Cluster>
  KW_DEVICE WorkTileInfo initial_work_tile_info(Cluster) {
    return get_current_work();
  }
  template <class... Unused>
  KW_DEVICE auto fetch_next_work(WorkTileInfo, const Unused&...) {
    advance_to_next_work();
    return cute::make_tuple(get_current_work(), true);
  }
};

struct InStrips;

}  // namespace kw::cuda

template <class Arch, class Tile, class Cluster, uint32_t kStages>
struct cutlass::gemm::kernel::detail::TileSchedulerSelector<kw::cuda::InStrips, Arch, Tile, Cluster,
                                                            kStages> {
  using Scheduler = kw::cuda::StripScheduler<cute::size<0>(Cluster{}), cute::size<1>(Cluster{})>;
};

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
      typename Schedule::Epilogue,
      cutlass::epilogue::fusion::LinCombPerColBiasEltAct<AnyActivation, Element,
                                                         float>>::CollectiveOp;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, CutlassLayout<kA>, kAlignment,
      Element, CutlassLayout<kB>, kAlignment, float, Tile, Cluster,
      cutlass::gemm::collective::StageCount<kStages>, typename Schedule::Mainloop>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop,
                                                      Epilogue, InStrips>;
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
    arguments.epilogue.thread.bias_ptr = static_cast<const Element*>(p.bias);
    arguments.epilogue.thread.activation = {p.activation};
    arguments.hw_info.device_id = device;
    arguments.hw_info.sm_count = multiprocessors;
    arguments.scheduler.raster_order = Kernel::TileScheduler::RasterOrderOptions::AlongN;
    return LaunchCutlass<Gemm>(arguments, stream);
  }

  static GemmInstance Describe() {
    return {Architecture::kSm90,        kDtype, kA, kB, kM, kN, kAlignment, kAlignment,
            {nullptr, 0, kSharedBytes}, Launch};
  }
};

}  // namespace kw::cuda
