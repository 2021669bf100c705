// The layout of a packed weight, which is the same on every CPU.
//
// A panel holds 16 columns of B, one step of K after another. A step has, for each column in turn,
// the consecutive values of K that a dot-product instruction takes at once. int8 values are stored
// plus 128, because x86 multiplies an unsigned byte by a signed one. Padding has the value 0.
#ifndef KERNELS_RUNTIME_PANELS_H_
#define KERNELS_RUNTIME_PANELS_H_

#include "kernels/runtime/dtype.h"

namespace kw {

constexpr int kPanelColumns = 16;
constexpr int kInt8Offset = 128;

static constexpr int64_t ValuesPerStep(kw_dtype dtype) {
  switch (Dtype(dtype)) {
    case Dtype::kBf16:
      return 2;
    case Dtype::kInt8:
      return 4;
    case Dtype::kFp32:
    case Dtype::kFp16:
    case Dtype::kInt32:
    case Dtype::kInt64:
    case Dtype::kUint16:
    case Dtype::kBool:
      break;
  }
  return 1;
}

// Of one column in one step.
static constexpr int64_t StepBytes(kw_dtype dtype) { return ValuesPerStep(dtype) * SizeOf(dtype); }

static constexpr int64_t PanelBytes(kw_dtype dtype, int64_t depth) {
  return CeilDiv(depth, ValuesPerStep(dtype)) * kPanelColumns * StepBytes(dtype);
}

static constexpr int64_t PackedBytes(kw_dtype dtype, int64_t columns, int64_t depth) {
  return CeilDiv(columns, kPanelColumns) * PanelBytes(dtype, depth);
}

}  // namespace kw

#endif  // KERNELS_RUNTIME_PANELS_H_
