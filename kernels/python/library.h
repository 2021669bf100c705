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
  // `launch` and `kernel` must outlive this.
  Runner(const Launch& launch, const std::optional<std::string>& kernel, int64_t threads,
         bool no_wait = false);

  // `problem` is what KERNELWORKS_VERBOSE prints beside the kernel's name.
  template <class Args, class... Words>
  void Run(kw_operation operation, Args& args, const Words&... problem) const {
    SetSize(args);
    kw_launch launch = launch_;
    if (scratch_ || IsWatched()) {
      const kw_plan plan = Plan(operation, args);
      if (IsWatched()) Announce(Join(problem...), plan);
      launch.kernel = plan.kernel;  // So that the library does not choose again.
      // The framework's memory, unlike the library's own, puts no allocation in a captured graph.
      if (scratch_ && plan.workspace_bytes) {
        launch.workspace = scratch_(plan.workspace_bytes);
        launch.workspace_bytes = plan.workspace_bytes;
      }
    }
    Check(library_.run(operation, &args, &launch));
  }

  template <class Args>
  kw_plan Plan(kw_operation operation, Args& args) const {
    SetSize(args);
    kw_plan plan{};
    plan.size = sizeof plan;
    Check(library_.plan_run(operation, &args, &launch_, &plan));
    return plan;
  }

 private:
  // Every operation's struct begins with it.
  template <class Args>
  static void SetSize(Args& args) {
    *reinterpret_cast<size_t*>(&args) = sizeof args;
  }
  static bool IsWatched();
  static void Announce(const std::string& problem, const kw_plan& plan);
  void Check(kw_status status) const;

  const Library& library_;
  const std::function<void*(size_t)>& scratch_;
  kw_launch launch_{};
};

kw_dtype AbiDType(DType dtype);

// The last two axes.
inline kw_matrix MatrixOf(const Tensor& tensor) {
  return {tensor.data, AbiDType(tensor.dtype), tensor.stride(-2), tensor.stride(-1)};
}

}  // namespace kw::ops
