#pragma once

#include <cstdio>

#include "test_runtime.h"

#define ASCEND_LOGI(...)                            \
  do {                                              \
    char line[4096];                                \
    std::snprintf(line, sizeof(line), __VA_ARGS__); \
    test_runtime::state.log.push_back(line);        \
  } while (false)
