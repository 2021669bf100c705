// What an operator's kernel sees. See docs/python.md.
#ifndef KERNELS_OPS_TENSOR_H_
#define KERNELS_OPS_TENSOR_H_

#include <array>
#include <cstdint>
#include <ostream>

#include "kernels/runtime/error.h"

namespace kw::ops {

// DLPack's type code in the high byte, and the number of bits in the low one.
enum class DType : uint16_t {
  kInt8 = 0x008,
  kInt16 = 0x010,
  kInt32 = 0x020,
  kInt64 = 0x040,
  kUint8 = 0x108,
  kUint16 = 0x110,
  kUint32 = 0x120,
  kUint64 = 0x140,
  kFloat16 = 0x210,
  kFloat32 = 0x220,
  kFloat64 = 0x240,
  kBfloat16 = 0x410,
  kBool = 0x608,
};

// As NumPy and PyTorch spell it, or null for a value that is not listed above.
const char* DTypeName(DType dtype);
inline int ElementBytes(DType dtype) { return (static_cast<int>(dtype) & 0xFF) / 8; }

struct Device {
  enum Type : int32_t { kCpu = 1, kCuda = 2 };  // DLPack's numbers.
  Type type = kCpu;
  int32_t index = 0;
};

std::ostream& operator<<(std::ostream& text, const Device& device);

inline constexpr int kMaxRank = 12;

struct Shape {
  int rank = 0;
  std::array<int64_t, kMaxRank> sizes{};
};

std::ostream& operator<<(std::ostream& text, const Shape& shape);

// A view of the caller's memory. Strides count elements, and may be zero or negative.
struct Tensor {
  void* data = nullptr;
  Device device;
  DType dtype = DType::kFloat32;
  Shape shape;
  std::array<int64_t, kMaxRank> strides{};

  int rank() const { return shape.rank; }
  // A negative axis counts from the end.
  int64_t size(int axis) const { return shape.sizes[axis < 0 ? axis + rank() : axis]; }
  int64_t stride(int axis) const { return strides[axis < 0 ? axis + rank() : axis]; }
  bool empty() const;
  bool contiguous() const;
};

// Where a kernel must run.
struct Launch {
  Device device;
  void* stream = nullptr;  // On CUDA, the caller's cudaStream_t.
};

// An argument of the wrong type or dtype. Any other bad argument is a plain kw::Error.
struct TypeError : Error {
  explicit TypeError(const std::string& message) : Error(KW_INVALID_ARGUMENT, message) {}
};

}  // namespace kw::ops

#endif  // KERNELS_OPS_TENSOR_H_
