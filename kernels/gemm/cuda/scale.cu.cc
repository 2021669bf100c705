// C = beta * C: what is left of a GEMM that must not read A and B.
#include "kernels/backends/cuda/ptx.h"
#include "kernels/gemm/cuda/instance.h"

namespace kw::cuda {

constexpr int kScaleThreads = 256;

template <kw_dtype kDtype>
KW_KERNEL(kScaleThreads)
Scale(KW_PARAMETER(ScaleParams) params) {
  const int64_t step = int64_t{params.blocks} * kScaleThreads;
  int64_t index = int64_t{ptx::BlockIndex()} * kScaleThreads + ptx::ThreadIndex();
  for (; index < params.m * params.n; index += step) {
    uint16_t* const element = static_cast<uint16_t*>(params.c.data) +
                              index / params.n * params.c.row_stride +
                              index % params.n * params.c.column_stride;
    const float value = params.beta == 0 ? 0 : params.beta * ptx::Widen<kDtype>(*element);
    *element = static_cast<uint16_t>(ptx::Pack<kDtype>(value, 0));
  }
}

Entry<ScaleParams> ScaleEntry(kw_dtype dtype) {
  const auto function = dtype == KW_BF16 ? &Scale<KW_BF16> : &Scale<KW_FP16>;
  return {reinterpret_cast<const void*>(function), kScaleThreads, 0};
}

}  // namespace kw::cuda
