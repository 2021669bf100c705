// KERNELWORKS_TRACE: the distinct cases of a program's calls, with their counts.
#ifndef KERNELS_RUNTIME_TRACE_H_
#define KERNELS_RUNTIME_TRACE_H_

#include <functional>

#include "kernels/runtime/fields.h"

namespace kw {

bool IsTracing();

// Calls `run`, and counts it. `form` is what a benchmark needs beside the case to repeat the call.
// Throws kw::Error, before it runs anything, if the trace cannot be opened.
void RunTraced(const char* operation, const Fields& fields, const Fields& form, const char* kernel,
               const std::function<void()>& run);

}  // namespace kw

#endif  // KERNELS_RUNTIME_TRACE_H_
