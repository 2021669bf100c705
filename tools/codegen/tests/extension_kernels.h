// Lets adapters run on the CPU: torch_npu's real headers, with the launch and allocation replaced.
#pragma once

#include "op_plugin/OpApiInterface.h"
#include "op_plugin/include/npu_cpp_extension.h"

// Fills the last argument, which is a result, with the length of the function's name.
#undef EXEC_NPU_CMD_EXT
#define EXEC_NPU_CMD_EXT(name, ...) (__VA_ARGS__).fill_(static_cast<int>(sizeof(#name) - 1))

at::Tensor at_npu::native::OpPreparation::apply_tensor_without_format(
    c10::IntArrayRef sizes, const c10::TensorOptions& options) {
  return at::empty(sizes, options.device(at::kCPU));
}

namespace op_plugin::utils {
inline int not_for_meta() { return 0; }
}  // namespace op_plugin::utils

int64_t op_api::by_hand(const at::Tensor& self, const at::Tensor&, c10::optional<at::Tensor>&) {
  return self.numel();
}
