// The registry's side of a Triton kernel of an operator list.
#pragma once

#include "kernels/runtime/listed.h"
#include "kernels/triton/kernel.h"

namespace kw::triton {

template <class Op>
class ListedKernel final : public Kernel<Op> {
 public:
  using Args = typename Op::Args;
  using Fill = void (*)(const Args& args, Arguments& arguments);

  ListedKernel(ListedInstance<Op> listed, Instance instance, const char* function, Fill fill)
      : Kernel<Op>(listed.name, Op::kTypes, instance.needs()),
        listed_(listed),
        instance_(instance),
        function_(function),
        fill_(fill) {}

  const char* Refusal(const Args& args) const override {
    if (const char* reason = listed_.refusal(args)) return reason;
    return listed_.demands(args).grid > INT_MAX ? "it would have 2^31 programs or more" : nullptr;
  }

  size_t WorkspaceBytes(const Args& args, const kw_launch&) const override {
    return Max(listed_.demands(args).workspace, 0);
  }

  void Run(const Args& args, const kw_launch& launch) const override {
    if (Op::WritesNothing(args)) return;
    const Workspace workspace(WorkspaceBytes(args, launch), launch);
    Arguments arguments;
    fill_(args, arguments.Pointer("workspace", workspace.data(), "uint8"));
    Launch(instance_, function_, listed_.demands(args).grid, arguments);
  }

 private:
  const ListedInstance<Op> listed_;
  const Instance instance_;
  const char* const function_;
  const Fill fill_;
};

}  // namespace kw::triton
