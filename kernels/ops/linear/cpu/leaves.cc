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

KW_INLINE Vec LoadOfWidth(const char* values, int bytes, int64_t index) {
  if (bytes == 4) return Read<Vec>(values + 4 * index);
  Float16 narrow[kLanes];
  __builtin_memcpy(narrow, values + 2 * index, sizeof narrow);
  return Load(narrow);
}

void WidenScales(const QuantizedHeader& given, const char* panel, int64_t first, int64_t blocks,
                 float* scales, float* offsets, int64_t ld) {
  const QuantizedHeader header = given;
  const char* const zero_points = offsets ? panel + LayoutOf(header).zero_points : nullptr;
  const int64_t per_group = header.group_size / kBlock;
  int64_t group = first / per_group, left = per_group - first % per_group;
  for (int64_t block = 0; block < blocks; ++block) {
#pragma GCC unroll 4
    for (int column = 0; column < kPanelColumns; column += kLanes) {
      const int64_t at = group * kPanelColumns + column;
      const Vec scale = LoadOfWidth(panel, header.scale_bytes, at) * header.factor;
      Store(scales + block * ld + column, scale);
      if (!offsets) continue;
      const Vec zero = LoadOfWidth(zero_points, header.zero_point_bytes, at);
      Store(offsets + block * ld + column, scale * (float(header.middle_code) - zero));
    }
    if (--left == 0) ++group, left = per_group;
  }
}

}  // namespace

extern const LinearLeaves kLinearLeaves = {Finish, {Round<Q4Steps>, Round<Q8Steps>}, WidenScales};

}  // namespace kw::cpu::KW_ISA
