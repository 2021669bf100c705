// What device code offers to host code. Headers of this kind include nothing of the host's side, so
// that a change there recompiles no instance.
#pragma once

#include <string_view>

#include "kernels/kernelworks.h"

namespace kw {
class Registry;
using OptionNames = std::initializer_list<std::string_view>;
}  // namespace kw

namespace kw::cuda {

// As Features, what a kernel needs: capability 8.0 or later, or exactly 9.0.
enum class Architecture : uint32_t { kSm80 = 1, kSm90 = 2 };

// A __global__ function with one parameter, and the shape of its blocks.
template <class Params>
struct Entry {
  const void* function;
  int threads;
  int shared_bytes;
};

// The driver's CUtensorMap.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

// TMA moves a tile in panels of so many 16-bit columns: the 128 bytes that its swizzle spans.
constexpr int kPanelWidth = 64;

}  // namespace kw::cuda
