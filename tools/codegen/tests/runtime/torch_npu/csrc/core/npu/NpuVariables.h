#pragma once

#include "test_runtime.h"

namespace c10_npu {
inline bool IsAclnnOnly() { return test_runtime::state.aclnn_only; }
}  // namespace c10_npu
