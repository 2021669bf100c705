// Our types and layouts, as CUTLASS spells them.
#pragma once

#include <type_traits>

#include "cutlass/array.h"
#include "cutlass/cutlass.h"
#include "cutlass/layout/matrix.h"
#include "cutlass/numeric_types.h"
#include "kernels/ops/gemm/cuda/epilogue.h"

namespace kw::cuda {

template <kw_dtype kDtype>
using CutlassElement = std::conditional_t<kDtype == KW_BF16, cutlass::bfloat16_t, cutlass::half_t>;

template <Layout kLayout>
using CutlassLayout = std::conditional_t<kLayout == Layout::kRow, cutlass::layout::RowMajor,
                                         cutlass::layout::ColumnMajor>;

struct ChosenActivation {
  kw_activation activation = KW_IDENTITY;
};

// An activation functor of CUTLASS's epilogues, which call it on arrays of float.
template <class Values>
struct AnyActivation {
  using Arguments = ChosenActivation;

  KW_DEVICE Values operator()(Values values, const Arguments& chosen) const {
    Activate<Values::kElements>(chosen.activation, values);
    return values;
  }
};

// Returns null, or why the launch failed.
template <class Gemm>
const char* LaunchCutlass(const typename Gemm::Arguments& arguments, void* stream) {
  if (Gemm::get_workspace_size(arguments)) return "it asks for a workspace";
  cutlass::Status status = Gemm::can_implement(arguments);
  if (status == cutlass::Status::kSuccess) {
    status = Gemm()(arguments, nullptr, static_cast<cudaStream_t>(stream));
  }
  return status == cutlass::Status::kSuccess ? nullptr : cutlassGetStatusString(status);
}

}  // namespace kw::cuda
