// DLPack tensors, as the dispatcher's views.
#ifndef KERNELS_OPS_DLPACK_H_
#define KERNELS_OPS_DLPACK_H_

#include "kernels/ops/tensor.h"

namespace kw::ops {

// The memory layout of DLPack's DLTensor, which is also how a DLManagedTensor begins.
struct DLPackTensor {
  char* base;
  Device device;
  int32_t rank;
  uint8_t type_code, type_bits;
  uint16_t type_lanes;
  const int64_t* sizes;
  const int64_t* strides;  // Null: row-major.
  uint64_t offset_in_bytes;

  DType dtype() const { return DType(type_lanes == 1 ? type_code << 8 | type_bits : 0); }
};

static_assert(sizeof(DLPackTensor) == 48);

// The dtype must be one that has a name. Throws unless a kernel can read the elements in place.
inline Tensor ViewOf(const char* name, const DLPackTensor& source) {
  Require(source.rank <= kMaxRank, name, ": it has ", source.rank, " axes, and the limit is ",
          kMaxRank);
  Tensor tensor{source.base + source.offset_in_bytes, source.device, source.dtype(), {source.rank}};
  uint64_t row_major = 1;
  for (int axis = source.rank - 1; axis >= 0; row_major *= source.sizes[axis--]) {
    tensor.shape.sizes[axis] = source.sizes[axis];
    tensor.strides[axis] = source.strides ? source.strides[axis] : row_major;
  }
  if (tensor.empty()) return tensor;
  Require(tensor.data, name, ": it has no memory of its own; clone it");
  Require(reinterpret_cast<uintptr_t>(tensor.data) % ElementBytes(tensor.dtype) == 0, name,
          ": its elements are not aligned; copy it");
  return tensor;
}

}  // namespace kw::ops

#endif  // KERNELS_OPS_DLPACK_H_
