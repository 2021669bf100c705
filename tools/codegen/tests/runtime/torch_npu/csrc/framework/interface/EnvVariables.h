#pragma once

#include "test_runtime.h"

namespace at_npu::native::env {
inline bool CheckJitDisable() { return !test_runtime::state.jit; }
}  // namespace at_npu::native::env
