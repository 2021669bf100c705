// The emulated library's kernels. CUTLASS cannot run here, so plain loops take its place, to test
// the host code around it.
#include "kernels/cuda/kernel.h"
#include "kernels/ops/gemm/cuda/epilogue.h"

namespace kw::cuda {
namespace {

template <kw_dtype kDtype, Layout kB>
const char* MultiplyInLoops(const GemmParams& p, int, int, void*) {
  const auto at = [](const void* values, int64_t index) {
    return ptx::Widen<kDtype>(static_cast<const uint16_t*>(values)[index]);
  };
  for (int i = 0; i < p.m; ++i) {
    for (int j = 0; j < p.n; ++j) {
      float sum[1] = {};
      for (int k = 0; k < p.k; ++k) {
        sum[0] += at(p.a, i * p.a_stride + k) *
                  at(p.b, kB == Layout::kRow ? k * p.b_stride + j : j * p.b_stride + k);
      }
      StoreSums<kDtype>(p, i, j, sum);
    }
  }
  return nullptr;
}

template <kw_dtype kDtype, Layout kB>
GemmInstance Loops(Architecture architecture, int alignment) {
  return {architecture, kDtype,    Layout::kRow, kB, 128,
          128,          alignment, alignment,    {}, MultiplyInLoops<kDtype, kB>};
}

}  // namespace
}  // namespace kw::cuda

void kw::RegisterAllKernels(Registry& registry) {
  using namespace cuda;
  const OptionNames options = {"alpha", "beta", "stack", "bias", "activation"};
  AddInstance(registry, "sm80_loops_bf16_row_row",
              Loops<KW_BF16, Layout::kRow>(Architecture::kSm80, 8), options);
  AddInstance(registry, "sm80_loops_fp16_row_column",
              Loops<KW_FP16, Layout::kColumn>(Architecture::kSm80, 2), options);
  AddInstance(registry, "sm90_loops_bf16_row_row",
              Loops<KW_BF16, Layout::kRow>(Architecture::kSm90, 8), options);
  RegisterSm80Kernels(registry);
  RegisterSm90Kernels(registry);
}
