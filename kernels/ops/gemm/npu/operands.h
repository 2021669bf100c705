// Where an element of an Ascend operand lies, and its value.
#ifndef KERNELS_OPS_GEMM_NPU_OPERANDS_H_
#define KERNELS_OPS_GEMM_NPU_OPERANDS_H_

#include "description.h"
#include "kernels/runtime/dtype.h"

namespace kw::npu {

using Catlass::StandIn::Description;
using Catlass::StandIn::Dtype;
using Catlass::StandIn::Kind;
using Catlass::StandIn::Layout;
using Catlass::StandIn::Operand;

constexpr int64_t kFractalSide = 16, kFractalRowBytes = 32;

inline int64_t BytesOf(Dtype dtype) {
  return dtype == Dtype::kInt8 ? 1 : dtype == Dtype::kFp16 || dtype == Dtype::kBf16 ? 2 : 4;
}

class Matrix {
 public:
  Matrix(const void* data, Operand type, int64_t rows, int64_t columns)
      : data_(static_cast<char*>(const_cast<void*>(data))),
        type_(type),
        rows_(rows),
        columns_(columns) {}

  const Operand& type() const { return type_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t element_bytes() const { return BytesOf(type_.dtype); }

  // Fractal layouts round both sides up.
  int64_t StorageBytes() const {
    const int64_t run = kFractalRowBytes / element_bytes();
    int64_t elements = rows_ * columns_;
    if (type_.layout == Layout::kZn)
      elements = RoundUp(rows_, kFractalSide) * RoundUp(columns_, run);
    if (type_.layout == Layout::kNz)
      elements = RoundUp(rows_, run) * RoundUp(columns_, kFractalSide);
    return elements * element_bytes();
  }

  // The matrix that follows this one in memory.
  Matrix Next(int64_t rows, int64_t columns) const {
    return {data_ + StorageBytes(), type_, rows, columns};
  }

  char* At(int64_t row, int64_t column) const {
    const int64_t run = kFractalRowBytes / element_bytes();
    int64_t index = row * columns_ + column;
    if (type_.layout == Layout::kColumnMajor) index = column * rows_ + row;
    if (type_.layout == Layout::kZn) {
      index = (column / run * RoundUp(rows_, kFractalSide) + row) * run + column % run;
    }
    if (type_.layout == Layout::kNz) {
      index = (row / run * RoundUp(columns_, kFractalSide) + column) * run + row % run;
    }
    return data_ + index * element_bytes();
  }

  double Get(int64_t row, int64_t column) const {
    void* const element = At(row, column);
    if (type_.dtype == Dtype::kInt8) return *static_cast<int8_t*>(element);
    if (type_.dtype == Dtype::kInt32) return *static_cast<int32_t*>(element);
    return WithFloat(kw_dtype(type_.dtype), element, [](auto* typed) { return ToFloat(*typed); });
  }

  void Set(int64_t row, int64_t column, double value) const {
    void* const element = At(row, column);
    if (type_.dtype == Dtype::kInt8) {
      *static_cast<int8_t*>(element) = value;
    } else if (type_.dtype == Dtype::kInt32) {
      *static_cast<int32_t*>(element) = static_cast<int64_t>(value);
    } else {
      WithFloat(kw_dtype(type_.dtype), element, [=](auto* typed) { Assign(typed, value); });
    }
  }

 private:
  char* data_;
  Operand type_;
  int64_t rows_, columns_;
};

static_assert(int(Dtype::kFp32) == KW_FP32 && int(Dtype::kFp16) == KW_FP16 &&
              int(Dtype::kBf16) == KW_BF16);

}  // namespace kw::npu

#endif  // KERNELS_OPS_GEMM_NPU_OPERANDS_H_
