#include "kernels/ops/linear/cpu/leaves.h"

#include "kernels/ops/gemm/cpu/epilogue.h"
#include "kernels/ops/linear/cpu/quantized_steps.h"

namespace kw::cpu::KW_ISA {
namespace {

void Finish(const Epilogue& epilogue, const float* sums, int64_t ld, int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < epilogue.columns; column += kLanes) {
      FinishRows<1, false>(epilogue, row, column, Load(sums + row * ld + column));
    }
  }
}

// In every lane.
template <class Join>
KW_INLINE Ints AcrossLanes(Ints values, const Join& join) {
#pragma GCC unroll 4
  for (int apart = kLanes / 2; apart > 0; apart /= 2) {
    values = join(values, __builtin_shuffle(values, LaneNumbers() ^ apart));
  }
  return values;
}

template <class S>
void Round(const float* x, int64_t blocks, RoundedBlock* to) {
  const auto larger = [](Ints a, Ints b) KW_LAMBDA { return a > b ? a : b; };
  for (; blocks > 0; --blocks, x += kBlock, ++to) {
    // As integers, a NaN is larger than any number.
    Ints top = {}, sums = {};
#pragma GCC unroll 8
    for (int at = 0; at < kBlock; at += kLanes) top = larger(top, (Ints)Abs(Load(x + at)));
    const float largest = ((Vec)AcrossLanes(top, larger))[0];
    const float inverse = largest > 0x1p-120f ? 127 / largest : 0;
#pragma GCC unroll 8
    for (int at = 0; at < kBlock; at += kLanes) {
      const Ints values = (Ints)((Words)(Load(x + at) * inverse + 0x1.8p23f) << 24) >> 24;
      Write(to->values + at, __builtin_convertvector(values, Bytes));
      sums += values;
    }
    const int32_t sum = AcrossLanes(sums, [](Ints a, Ints b) KW_LAMBDA { return a + b; })[0];
    to->scale = largest * (1.0f / 127) + (largest - largest);
    to->start = S::Start(sum);
    to->total = to->scale * sum;
  }
}

}  // namespace

extern const LinearLeaves kLinearLeaves = {Finish, {Round<Q4Steps>, Round<Q8Steps>}};

}  // namespace kw::cpu::KW_ISA
