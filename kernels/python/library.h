// The kernel library that serves a device, behind the C ABI.
#pragma once

#include <optional>
#include <string>

#include "kernels/python/tensor.h"
#include "kernels/runtime/loader.h"
#include "kernels/runtime/operation.h"

namespace kw::ops {

// Runs kernels with one call's options. Everything here throws kw::Error.
class Runner {
 public:
  // `launch` and `kernel` must outlive this. A device's own library comes before Triton's, unless
  // the operation knows that it is the slower.
  Runner(const Launch& launch, const std::optional<std::string>& kernel, int64_t threads,
         bool no_wait = false, bool prefers_triton = false);

  // `problem` is what KERNELWORKS_VERBOSE prints beside the kernel's name.
  template <class Args, class... Words>
  void Run(kw_operation operation, Args& args, const Words&... problem) const {
    SetSize(args);
    kw_launch launch = launch_;
    const Library* library = first_;
    if (scratch_ || IsWatched()) {
      const kw_plan plan = PlanInEither(operation, &args, library);
      if (IsWatched()) Announce(Join(problem...), plan);
      launch.kernel = plan.kernel;  // So that the library does not choose again.
      // The framework's memory, unlike the library's own, puts no allocation in a captured graph.
      if (scratch_ && plan.workspace_bytes) {
        launch.workspace = scratch_(plan.workspace_bytes);
        launch.workspace_bytes = plan.workspace_bytes;
      }
    }
    Check(*library, library->run(operation, &args, &launch));
  }

  template <class Args>
  kw_plan Plan(kw_operation operation, Args& args) const {
    SetSize(args);
    const Library* library;
    return PlanInEither(operation, &args, library);
  }

 private:
  // Every operation's struct begins with it.
  template <class Args>
  static void SetSize(Args& args) {
    *reinterpret_cast<size_t*>(&args) = sizeof args;
  }
  static bool IsWatched();
  static void Announce(const std::string& problem, const kw_plan& plan);
  static void Check(const Library& library, kw_status status);
  kw_plan PlanInEither(kw_operation operation, const void* args, const Library*& library) const;

  const Library *first_ = nullptr, *second_ = nullptr;
  const std::function<void*(size_t)>& scratch_;
  kw_launch launch_{};
};

kw_dtype AbiDType(DType dtype);

// The last two axes.
inline kw_matrix MatrixOf(const Tensor& tensor) {
  return {tensor.data, AbiDType(tensor.dtype), tensor.stride(-2), tensor.stride(-1)};
}

}  // namespace kw::ops
