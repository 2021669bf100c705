#pragma once

#include "test_runtime.h"

#define OP_EXEC_LOG(name, ...) test_runtime::LogCall(#name, __VA_ARGS__)

namespace test_runtime {
template <typename... Arguments>
void LogCall(const std::string& name, const char* tag, const Arguments&...) {
  state.log.push_back(name + " " + tag + " " + std::to_string(sizeof...(Arguments)));
}
}  // namespace test_runtime
