// The C ABI, the same for every operation and back end: validate, choose a kernel, run it.
#pragma once

#include "kernels/runtime/operation.h"
#include "kernels/runtime/registry.h"
#include "kernels/runtime/trace.h"

// Once, in the operation's own source. It comes before any other static, which may call kw_run.
#define KW_ADD_OPERATION(Op) \
  static const ::kw::Served<Op> kServed##Op __attribute__((init_priority(101)))

namespace kw {

// Making one adds it to the library. Its functions throw kw::Error.
class AnyOperation {
 public:
  AnyOperation(kw_operation id, const char* name);

  virtual void Run(const void* given, const kw_launch& launch) const = 0;
  virtual void Plan(const void* given, const kw_launch& launch, kw_plan& plan) const = 0;

  const kw_operation id;
  const char* const name;
  const AnyOperation* const next;
};

template <class Op>
struct Served final : AnyOperation {
  Served() : AnyOperation(Op::kId, Op::kName) {}

  void Run(const void* given, const kw_launch& launch) const override {
    const auto args = Op::Validated(given);
    if (Op::IsEmpty(args)) return;
    const auto& kernel = Registry::Get().Choose<Op>(args, launch);
    if (launch.workspace) {
      const size_t needed = kernel.WorkspaceBytes(args, launch);
      Require(launch.workspace_bytes >= needed, "workspace: ", needed,
              " bytes are needed, and it has ", launch.workspace_bytes);
    }
    if (!IsTracing()) return kernel.Run(args, launch);
    Fields form;
    for (const auto& option : Op::kOptions) {
      if (option.is_used(args)) form.Flag(option.name, true);
    }
    RunTraced(
        {Op::kName, kernel.name, Op::CaseOf(args).Number("threads", kw_backend()->threads(launch)),
         form.Add(Op::FormOf(args))},
        [&] { kernel.Run(args, launch); });
  }

  void Plan(const void* given, const kw_launch& launch, kw_plan& plan) const override {
    const auto args = Op::Validated(given);
    const auto& kernel = Registry::Get().Choose<Op>(args, launch);
    plan.kernel = kernel.name;
    plan.workspace_bytes = Op::IsEmpty(args) ? 0 : kernel.WorkspaceBytes(args, launch);
    plan.result_bytes = Op::ResultBytes(args);
  }
};

}  // namespace kw
