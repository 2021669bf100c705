// What adapters call before and after a launch, in both modes.
#pragma once

#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>

#include "test_runtime.h"

#define DO_COMPATIBILITY(name, fallback) \
  if (test_runtime::state.missing_aclnn.count(#name)) return fallback

namespace at_npu::native {

struct OpPreparation {
  // Any tensor with no dimensions plays a CPU scalar, and its device copy has one.
  static bool IsCPUScalar(const at::Tensor& tensor) { return tensor.dim() == 0; }

  static at::Tensor copy_scalar_to_device(const at::Scalar& value, at::ScalarType dtype,
                                          at::Device device) {
    test_runtime::Record("copy to " + device.str(), value);
    return at::full({1}, value, dtype);
  }

  static at::Tensor apply_tensor_without_format(at::IntArrayRef size, at::TensorOptions options) {
    test_runtime::Record("allocate on " + options.device().str());
    return at::empty(size, options.device(at::kCPU));
  }

  static void check_tensor(std::initializer_list<at::Tensor> inputs, at::Tensor& out,
                           at::ScalarType dtype, at::IntArrayRef size) {
    TORCH_CHECK(out.scalar_type() == dtype, "the out argument has the wrong dtype");
    test_runtime::Record("check", inputs.size(), out);
    out.resize_(size);
  }
};

}  // namespace at_npu::native

namespace op_plugin::utils {
inline size_t compute_names_npu(std::vector<at::Tensor> sources) { return sources.size(); }

inline at::IntArrayRef counted_size(const at::Tensor& tensor) {
  ++test_runtime::state.size_evaluations;
  return tensor.sizes();
}
}  // namespace op_plugin::utils

namespace op_infer {
inline at::IntArrayRef larger_size(const at::Tensor& a, const at::Tensor& b) {
  return a.dim() >= b.dim() ? a.sizes() : b.sizes();
}
}  // namespace op_infer

// PyTorch 2.13 has no named tensors.
namespace at::namedinference {
inline void propagate_names(const Tensor& result, const Tensor& source) {
  test_runtime::Record("names", result, source);
}
inline void propagate_names_if_nonempty(const Tensor& result, size_t sources) {
  test_runtime::Record("merged names", result, sources);
}
}  // namespace at::namedinference
