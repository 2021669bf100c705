// DLPack tensors, as the dispatcher's views.
#pragma once

#include <dlpack/dlpack.h>

#include "kernels/python/tensor.h"

namespace kw::ops {

static_assert(int{Device::kCpu} == kDLCPU && int{Device::kCuda} == kDLCUDA);
static_assert(int{Device::kRocm} == kDLROCM && int{Device::kNpu} == kDLExtDev);
static_assert(DType::kBfloat16 == DType(kDLBfloat << 8 | 16));
static_assert(DType::kFloat8E4M3 == DType(kDLFloat8_e4m3fn << 8 | 8));
static_assert(DType::kFloat8E5M2 == DType(kDLFloat8_e5m2 << 8 | 8));

inline DType DTypeOf(DLDataType type) {
  return DType(type.lanes == 1 ? type.code << 8 | type.bits : 0);
}

inline Device DeviceOf(DLDevice device) {
  // Page-locked host memory has a device type of its own, and is read like any other.
  const DLDeviceType type = device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return {};
  return {Device::Type(device.device_type), device.device_id};
}

inline Tensor ViewOf(const char* name, const DLTensor& source) {
  Require(source.ndim <= kMaxRank, name, ": it has ", source.ndim, " axes, and the limit is ",
          kMaxRank);
  Tensor tensor{static_cast<char*>(source.data) + source.byte_offset,
                DeviceOf(source.device),
                DTypeOf(source.dtype),
                {source.ndim}};
  uint64_t row_major = 1;
  for (int axis = source.ndim - 1; axis >= 0; row_major *= source.shape[axis--]) {
    tensor.shape.sizes[axis] = source.shape[axis];
    tensor.strides[axis] = source.strides ? source.strides[axis] : row_major;
  }
  Require(tensor.data || tensor.empty(), name, ": it has no memory of its own; clone it");
  return tensor;
}

}  // namespace kw::ops
