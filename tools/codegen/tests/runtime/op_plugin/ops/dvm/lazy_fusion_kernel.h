#pragma once

#include "test_runtime.h"

namespace lazy_fusion {
inline bool IsEnabled() { return test_runtime::state.lazy_fusion; }
}  // namespace lazy_fusion
