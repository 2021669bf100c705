// The descriptors of tensors that TMA loads from. The driver makes them.
#pragma once

#include <cuda.h>

#include <array>

#include "kernels/cuda/entry.h"

namespace kw::cuda {

// cuTensorMapEncodeTiled, on any thread. It throws kw::Error in place of returning a failure.
decltype(cuTensorMapEncodeTiled) EncodeTensorMap;

// Boxes of `rows` x kPanelWidth of one head, with the 128-byte swizzle. `sizes` are innermost
// first.
TensorMap MapOfPanels(const kw_tensor& tensor, kw_dtype dtype, std::array<int64_t, 4> sizes,
                      int rows);

}  // namespace kw::cuda
