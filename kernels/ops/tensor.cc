#include "kernels/ops/tensor.h"

#include <algorithm>
#include <utility>

namespace kw::ops {

const char* DTypeName(DType dtype) {
  static constexpr std::pair<DType, const char*> kNames[] = {
      {DType::kFloat32, "float32"}, {DType::kFloat16, "float16"}, {DType::kBfloat16, "bfloat16"},
      {DType::kFloat64, "float64"}, {DType::kInt8, "int8"},       {DType::kInt16, "int16"},
      {DType::kInt32, "int32"},     {DType::kInt64, "int64"},     {DType::kUint8, "uint8"},
      {DType::kUint16, "uint16"},   {DType::kUint32, "uint32"},   {DType::kUint64, "uint64"},
      {DType::kBool, "bool"}};
  for (const auto& [known, name] : kNames) {
    if (known == dtype) return name;
  }
  return nullptr;
}

std::ostream& operator<<(std::ostream& text, const Device& device) {
  if (device.type == Device::kCpu) return text << "cpu";
  if (device.type == Device::kCuda) return text << "cuda:" << device.index;
  return text << "DLPack device type " << static_cast<int>(device.type);
}

std::ostream& operator<<(std::ostream& text, const Shape& shape) {
  text << '(';
  for (int axis = 0; axis < shape.rank; ++axis) text << (axis ? ", " : "") << shape.sizes[axis];
  return text << (shape.rank == 1 ? ",)" : ")");
}

bool Tensor::empty() const {
  return std::count(shape.sizes.data(), shape.sizes.data() + rank(), 0);
}

bool Tensor::contiguous() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; expected *= size(axis--)) {
    if (size(axis) != 1 && stride(axis) != expected) return empty();
  }
  return true;
}

}  // namespace kw::ops
