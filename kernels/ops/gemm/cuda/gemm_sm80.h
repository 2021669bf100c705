// CUTLASS's multi-stage GEMM for Ampere and later: cp.async, ldmatrix and mma.sync.
#pragma once

#include "cutlass/gemm/device/gemm.h"

#include "cutlass/epilogue/thread/linear_combination_generic.h"
#include "kernels/ops/gemm/cuda/cutlass_types.h"

namespace kw::cuda {

template <kw_dtype kDtype, Layout kA, Layout kB, int kM, int kN, int kK, int kWarpM, int kWarpN,
          int kStages, int kAlignment>
struct Sm80Gemm {
  using Element = CutlassElement<kDtype>;
  // Declared heavy, so that CUTLASS does not unroll the activations over the whole tile.
  using Epilogue = cutlass::epilogue::thread::LinearCombinationGeneric<
      AnyActivation, Element, kAlignment, float, float,
      cutlass::epilogue::thread::ScaleType::Default, cutlass::FloatRoundStyle::round_to_nearest,
      true>;
  using Gemm =
      cutlass::gemm::device::Gemm<Element, CutlassLayout<kA>, Element, CutlassLayout<kB>, Element,
                                  cutlass::layout::RowMajor, float, cutlass::arch::OpClassTensorOp,
                                  cutlass::arch::Sm80, cutlass::gemm::GemmShape<kM, kN, kK>,
                                  cutlass::gemm::GemmShape<kWarpM, kWarpN, kK>,
                                  cutlass::gemm::GemmShape<16, 8, 16>, Epilogue,
                                  cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<8>,
                                  kStages, kAlignment, kAlignment>;
  static constexpr int kSharedBytes = sizeof(typename Gemm::GemmKernel::SharedStorage);

  static const char* Launch(const GemmParams& p, int, int, void* stream) {
    Element* const c = static_cast<Element*>(p.c);
    // A bias is a C whose rows are all the same one.
    const Element* const added = p.bias ? static_cast<const Element*>(p.bias) : c;
    typename Epilogue::Params epilogue(p.alpha, p.bias ? 1 : p.beta);
    epilogue.activation = p.activation;
    const typename Gemm::Arguments arguments(
        {p.m, p.n, p.k}, {static_cast<const Element*>(p.a), CutlassLayout<kA>(p.a_stride)},
        {static_cast<const Element*>(p.b), CutlassLayout<kB>(p.b_stride)},
        {added, cutlass::layout::RowMajor(p.bias ? 0 : p.c_stride)},
        {c, cutlass::layout::RowMajor(p.c_stride)}, epilogue);
    return LaunchCutlass<Gemm>(arguments, stream);
  }

  static GemmInstance Describe() {
    return {Architecture::kSm80,        kDtype, kA, kB, kM, kN, kAlignment, kAlignment,
            {nullptr, 0, kSharedBytes}, Launch};
  }
};

}  // namespace kw::cuda
