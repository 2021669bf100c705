#include "kernels/ops/linear/cpu/leaves.h"

#include "kernels/ops/gemm/cpu/epilogue.h"

namespace kw::cpu::KW_ISA {
namespace {

void Finish(const Epilogue& epilogue, const float* sums, int64_t ld, int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < epilogue.columns; column += kLanes) {
      FinishRows<1, false>(epilogue, row, column, Load(sums + row * ld + column));
    }
  }
}

}  // namespace

extern const LinearLeaves kLinearLeaves = {Finish};

}  // namespace kw::cpu::KW_ISA
