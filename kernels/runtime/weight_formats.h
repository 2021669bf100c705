// The table of weight formats, and the layout of a packed weight, which is the same on every CPU.
//
// A panel holds 16 columns of B, one step of K after another. A step has, for each column in turn,
// one group: the consecutive values of K that an instruction takes at once. Padding has the value
// 0.
#pragma once

#include "kernels/runtime/dtype.h"

namespace kw {

constexpr int kPanelColumns = 16;
// int8 values are stored plus this, because x86 multiplies an unsigned byte by a signed one.
constexpr int kInt8Offset = 128;

// `values` of K take `bytes`, so an element need not fill a byte. The functions define the stored
// form of one group; kernels have quicker ways to the same bytes.
struct WeightFormat {
  kw_dtype dtype;
  int values, bytes;
  void (*pack)(const float* values, void* group);
  void (*unpack)(const void* group, float* values);
};

template <class Element, int kValues>
static constexpr WeightFormat FloatFormat(kw_dtype dtype) {
  return {dtype, kValues, kValues * sizeof(Element),
          [](const float* values, void* group) {
            for (int i = 0; i < kValues; ++i) Assign(static_cast<Element*>(group) + i, values[i]);
          },
          [](const void* group, float* values) {
            for (int i = 0; i < kValues; ++i)
              values[i] = ToFloat(static_cast<const Element*>(group)[i]);
          }};
}

constexpr WeightFormat kWeightFormats[] = {
    FloatFormat<float, 1>(KW_FP32),
    FloatFormat<Float16, 1>(KW_FP16),
    FloatFormat<BFloat16, 2>(KW_BF16),
    {KW_INT8, 4, 4,
     [](const float* values, void* group) {
       for (int i = 0; i < 4; ++i) static_cast<uint8_t*>(group)[i] = values[i] + kInt8Offset;
     },
     [](const void* group, float* values) {
       for (int i = 0; i < 4; ++i) values[i] = static_cast<const uint8_t*>(group)[i] - kInt8Offset;
     }},
};

constexpr DtypeSet kWeightDtypes = [] {
  DtypeSet dtypes = 0;
  for (const WeightFormat& format : kWeightFormats) dtypes |= SetOf(format.dtype);
  return dtypes;
}();

// Of one of kWeightDtypes.
static constexpr const WeightFormat& FormatOf(kw_dtype dtype) {
  const WeightFormat* format = kWeightFormats;
  while (format->dtype != dtype) ++format;
  return *format;
}

// Of one column in one step.
static constexpr int64_t ValuesPerStep(kw_dtype dtype) { return FormatOf(dtype).values; }
static constexpr int64_t StepBytes(kw_dtype dtype) { return FormatOf(dtype).bytes; }

static constexpr int64_t PanelBytes(kw_dtype dtype, int64_t depth) {
  return CeilDiv(depth, ValuesPerStep(dtype)) * kPanelColumns * StepBytes(dtype);
}

static constexpr int64_t PackedBytes(kw_dtype dtype, int64_t columns, int64_t depth) {
  return CeilDiv(columns, kPanelColumns) * PanelBytes(dtype, depth);
}

}  // namespace kw
