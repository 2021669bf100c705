// The registry's side of a CUDA kernel of an operator list.
#pragma once

#include <climits>

#include "kernels/cuda/device.h"
#include "kernels/runtime/listed.h"

namespace kw::cuda {

template <class Op>
class ListedKernel final : public Kernel<Op> {
 public:
  using Args = typename Op::Args;
  using Function = void (*)(const void* args, int grid, int block, int shared, void* stream);

  ListedKernel(ListedInstance<Op> instance, Function function)
      : Kernel<Op>(instance.name, Op::kTypes, Features(Architecture::kSm80)),
        instance_(instance),
        function_(function) {}

  const char* Refusal(const Args& args) const override {
    if (const char* reason = instance_.refusal(args)) return reason;
    const Demands demands = instance_.demands(args);
    if (demands.grid > INT_MAX) return "its grid would have 2^31 blocks or more";
    if (demands.block < 32 || demands.block > 1024 || demands.block % 32) {
      return "its block must be a multiple of 32 threads, up to 1024";
    }
    return WhyTooLittleSharedMemory(Min(demands.shared, INT_MAX));
  }

  size_t WorkspaceBytes(const Args& args, const kw_launch&) const override {
    return Max(instance_.demands(args).workspace, 0);
  }

  void Run(const Args& given, const kw_launch& launch) const override {
    const Demands demands = instance_.demands(given);
    if (Op::WritesNothing(given) || demands.grid <= 0) return;
    const Workspace workspace(WorkspaceBytes(given, launch), launch);
    Args args = given;
    args.workspace = workspace.data();
    function_(&args, demands.grid, demands.block, Max(demands.shared, 0), launch.stream);
    Check(cudaGetLastError(), "launching a kernel");
  }

 private:
  const ListedInstance<Op> instance_;
  const Function function_;
};

}  // namespace kw::cuda
