// KERNELWORKS_TRACE: the distinct cases of a program's calls, with their counts.
#pragma once

#include <functional>

#include "kernels/runtime/fields.h"

namespace kw {

bool IsTracing();

struct TracedCall {
  const char *operation, *kernel;
  const Fields& fields;
  const Fields& form;  // What a benchmark needs beside the case to repeat it.
};

// Calls `run`, and counts it. Throws kw::Error, before that, if the trace cannot be opened.
void RunTraced(const TracedCall& call, const std::function<void()>& run);

}  // namespace kw
