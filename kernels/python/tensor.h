// What an operator's kernel sees. See docs/python.md.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <ostream>
#include <utility>

#include "kernels/python/devices.h"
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
  kFloat8E4M3 = 0xA08,
  kFloat8E5M2 = 0xC08,
};

// As NumPy and PyTorch spell it, or null for a value that is not listed above.
inline const char* DTypeName(DType dtype) {
  static constexpr std::pair<DType, const char*> kNames[] = {{DType::kFloat32, "float32"},
                                                             {DType::kFloat16, "float16"},
                                                             {DType::kBfloat16, "bfloat16"},
                                                             {DType::kFloat64, "float64"},
                                                             {DType::kInt8, "int8"},
                                                             {DType::kInt16, "int16"},
                                                             {DType::kInt32, "int32"},
                                                             {DType::kInt64, "int64"},
                                                             {DType::kUint8, "uint8"},
                                                             {DType::kUint16, "uint16"},
                                                             {DType::kUint32, "uint32"},
                                                             {DType::kUint64, "uint64"},
                                                             {DType::kBool, "bool"},
                                                             {DType::kFloat8E4M3, "float8_e4m3fn"},
                                                             {DType::kFloat8E5M2, "float8_e5m2"}};
  for (const auto& [known, name] : kNames) {
    if (known == dtype) return name;
  }
  return nullptr;
}

inline int ElementBytes(DType dtype) { return (static_cast<int>(dtype) & 0xFF) / 8; }

inline constexpr int kMaxRank = 12;

struct Shape {
  int rank = 0;
  std::array<int64_t, kMaxRank> sizes{};
};

inline std::ostream& operator<<(std::ostream& text, const Shape& shape) {
  text << '(';
  for (int axis = 0; axis < shape.rank; ++axis) text << (axis ? ", " : "") << shape.sizes[axis];
  return text << (shape.rank == 1 ? ",)" : ")");
}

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
  bool empty() const { return std::count(shape.sizes.data(), shape.sizes.data() + rank(), 0); }
  bool contiguous() const {
    int64_t expected = 1;
    for (int axis = rank() - 1; axis >= 0; expected *= size(axis--)) {
      if (size(axis) != 1 && stride(axis) != expected) return empty();
    }
    return true;
  }
};

// PyTorch's CPU threads. They spin between its operators, so another pool would fight them.
struct HostThreads {
  int64_t count = 0;  // 0: the tensors are not PyTorch's.
  // OpenMP's GOMP_parallel, or null where it cannot be used.
  void (*parallel)(void (*work)(void*), void* job, unsigned threads, unsigned flags) = nullptr;
};

// Where a kernel must run.
struct Launch {
  Device device;
  void* stream = nullptr;  // On a device, the caller's: for CUDA, a cudaStream_t.
  HostThreads host{};
  // On a device: memory from the framework's allocator, for the work that this call queues.
  std::function<void*(size_t bytes)> scratch{};
};

// An argument of the wrong type or dtype. Any other bad argument is a plain kw::Error.
struct TypeError : Error {
  explicit TypeError(const std::string& message) : Error(KW_INVALID_ARGUMENT, message) {}
};

}  // namespace kw::ops
