// The emulated library's kernels. CUTLASS cannot run here, so plain loops take its place, to test
// the host code around it.
#include "kernels/gemm/cuda/kernels.h"

namespace kw::cuda {
namespace {

template <class Element, Layout kB>
const char* MultiplyInLoops(const GemmParams& p, int, int, void*) {
  const auto *a = static_cast<const Element*>(p.a), *b = static_cast<const Element*>(p.b);
  for (int i = 0; i < p.m; ++i) {
    for (int j = 0; j < p.n; ++j) {
      float sum = 0;
      for (int k = 0; k < p.k; ++k) {
        sum += ToFloat(a[i * p.a_stride + k]) *
               ToFloat(b[kB == Layout::kRow ? k * p.b_stride + j : j * p.b_stride + k]);
      }
      Element* const c = static_cast<Element*>(p.c) + i * p.c_stride + j;
      Assign(c, p.alpha * sum + (p.beta == 0 ? 0 : p.beta * ToFloat(*c)));
    }
  }
  return nullptr;
}

}  // namespace
}  // namespace kw::cuda

void kw::RegisterAllKernels(Registry& registry) {
  using namespace cuda;
  constexpr Layout kRow = Layout::kRow, kColumn = Layout::kColumn;
  registry.Add(new GemmKernel(
      "sm80_loops_bf16_row_row",
      {Architecture::kSm80, KW_BF16, kRow, kRow, 128, 128, 8, 0, MultiplyInLoops<BFloat16, kRow>}));
  registry.Add(new GemmKernel("sm80_loops_fp16_row_column",
                              {Architecture::kSm80, KW_FP16, kRow, kColumn, 128, 128, 2, 0,
                               MultiplyInLoops<Float16, kColumn>}));
  registry.Add(new GemmKernel(
      "sm90_loops_bf16_row_row",
      {Architecture::kSm90, KW_BF16, kRow, kRow, 128, 128, 8, 0, MultiplyInLoops<BFloat16, kRow>}));
  RegisterSm80Kernels(registry);
}
