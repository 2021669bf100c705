// Holds the emulator to CUTLASS's definitions of who has which element. The kernel is held to the
// emulator, so the two cannot share a mistake.
#include <cstdio>
#include <cstdlib>

#include "cute/atom/copy_traits_sm75.hpp"
#include "cute/atom/mma_traits_sm80.hpp"
#include "kernels/cuda/emulator/block.h"
#include "kernels/cuda/emulator/ptx.h"
#include "kernels/runtime/random.h"

namespace kw::cuda {
namespace {

int checked = 0, wrong = 0;

void ExpectEqual(const char* what, int lane, int value, double actual, double expected) {
  ++checked;
  if (actual == expected) return;
  std::printf("%s: lane %d, value %d is %g, not %g\n", what, lane, value, actual, expected);
  ++wrong;
}

// CuTe numbers A by (m, k), B by (n, k) and C by (m, n), the first changing fastest. The operands
// are its own 16-bit types, laid in memory as its fragments are.
template <class Operation, kw_dtype kDtype>
void CheckMma(const char* name) {
  using Traits = cute::MMA_Traits<Operation>;
  using Element = typename Traits::ValTypeA;
  float a[16 * 16], b[8 * 16], c[16 * 8];
  Random random(1);  // Small whole numbers, so that every sum is exact.
  for (float& value : a) value = random.Below(101) - 50;
  for (float& value : b) value = random.Below(101) - 50;
  for (float& value : c) value = random.Below(101) - 50;

  emulator::RunGrid(1, 32, 0, [&] {
    const int lane = ptx::ThreadIndex();
    Element a_values[8], b_values[4];
    uint32_t a_registers[4], b_registers[2];
    float sums[4];
    for (int i = 0; i < 8; ++i) a_values[i] = Element(a[typename Traits::ALayout{}(lane, i)]);
    for (int i = 0; i < 4; ++i) b_values[i] = Element(b[typename Traits::BLayout{}(lane, i)]);
    for (int i = 0; i < 4; ++i) sums[i] = c[typename Traits::CLayout{}(lane, i)];
    std::memcpy(a_registers, a_values, sizeof a_values);
    std::memcpy(b_registers, b_values, sizeof b_values);
    ExpectEqual("Pack", lane, 0, ptx::Pack<kDtype>(a_values[0], a_values[1]), a_registers[0]);

    ptx::Mma<kDtype>(sums, a_registers, b_registers[0], b_registers[1]);
    for (int i = 0; i < 4; ++i) {
      const int index = typename Traits::CLayout{}(lane, i);
      float expected = c[index];
      for (int k = 0; k < 16; ++k) expected += a[index % 16 + 16 * k] * b[index / 16 + 8 * k];
      ExpectEqual(name, lane, i, sums[i], expected);
    }
  });
}

// CuTe numbers every bit that is copied, as its source lane sees it and as its destination does.
template <class Operation>
void CheckLoad(const char* name, void (*load)(uint32_t (&)[4], const void*)) {
  using Traits = cute::Copy_Traits<Operation>;
  emulator::RunGrid(1, 32, 512, [&] {
    const int lane = ptx::ThreadIndex();
    auto* const row = reinterpret_cast<uint16_t*>(ptx::SharedMemory()) + 8 * (lane * 5 % 32);
    for (int i = 0; i < 8; ++i) row[i] = typename Traits::SrcLayout{}(lane, 16 * i);
    uint32_t registers[4];
    uint16_t values[8];
    load(registers, row);
    std::memcpy(values, registers, sizeof values);
    for (int i = 0; i < 8; ++i) {
      ExpectEqual(name, lane, i, values[i], typename Traits::DstLayout{}(lane, 16 * i));
    }
  });
}

}  // namespace
}  // namespace kw::cuda

int main() {
  using namespace kw::cuda;
  CheckMma<cute::SM80_16x8x16_F32BF16BF16F32_TN, KW_BF16>("mma.bf16");
  CheckMma<cute::SM80_16x8x16_F32F16F16F32_TN, KW_FP16>("mma.f16");
  CheckLoad<cute::SM75_U32x4_LDSM_N>("ldmatrix", ptx::LoadMatrices);
  CheckLoad<cute::SM75_U16x8_LDSM_T>("ldmatrix.trans", ptx::LoadMatricesTransposed);
  std::printf("%d values checked, %d wrong\n", checked, wrong);
  return wrong || !checked;
}
