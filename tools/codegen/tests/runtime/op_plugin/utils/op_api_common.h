#pragma once

#include "test_preparation.h"

#define EXEC_NPU_CMD(name, ...) test_runtime::Launch(#name __VA_OPT__(, ) __VA_ARGS__)
