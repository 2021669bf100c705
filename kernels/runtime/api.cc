// The C ABI, the same for every operation and back end: validate, choose a kernel, run it.
#include "kernels/kernelworks.h"
#include "kernels/runtime/operations.h"
#include "kernels/runtime/registry.h"

namespace kw {
namespace {

kw_launch Validated(const kw_launch* given) {
  if (!given) return {};
  const kw_launch launch =
      ReadSized<kw_launch>("launch", given, KW_END_OF(kw_launch, workspace_bytes));
  CheckRange("threads", launch.threads, 0, KW_MAX_THREADS);
  Require(launch.pool.threads >= 0, "pool.threads: must not be negative");
  Require(reinterpret_cast<uintptr_t>(launch.workspace) % 64 == 0,
          "workspace: the pointer is not aligned to 64 bytes");
  return launch;
}

// Calls body(operation, args, launch).
template <class Body>
kw_status Enter(kw_operation operation, const void* args, const kw_launch* launch,
                const Body& body) {
  return Guarded([&] {
    const auto enter = [&](auto op) { body(op, op.Validated(args), Validated(launch)); };
    if (!WithOperation(operation, enter)) {
      throw Error(KW_UNSUPPORTED, Join("operation: this library has no number ", operation));
    }
  });
}

}  // namespace
}  // namespace kw

int32_t kw_abi_version(void) { return KW_ABI_VERSION; }

const char* kw_last_error(void) { return kw::LastError(); }

kw_status kw_run(kw_operation operation, const void* given, const kw_launch* given_launch) {
  return kw::Enter(operation, given, given_launch, [](auto op, const auto& args, auto launch) {
    if (op.IsEmpty(args)) return;
    const auto& kernel = kw::Registry::Get().Choose<decltype(op)>(args, launch);
    if (launch.workspace) {
      const size_t needed = kernel.WorkspaceBytes(args, launch);
      kw::Require(launch.workspace_bytes >= needed, "workspace: ", needed,
                  " bytes are needed, and it has ", launch.workspace_bytes);
    }
    kernel.Run(args, launch);
  });
}

kw_status kw_plan_run(kw_operation operation, const void* given, const kw_launch* given_launch,
                      kw_plan* plan) {
  return kw::Enter(operation, given, given_launch, [=](auto op, const auto& args, auto launch) {
    kw::Require(plan && plan->size >= KW_END_OF(kw_plan, result_bytes),
                "plan: the pointer is null, or its size is not set");
    const auto& kernel = kw::Registry::Get().Choose<decltype(op)>(args, launch);
    plan->kernel = kernel.name;
    plan->workspace_bytes = op.IsEmpty(args) ? 0 : kernel.WorkspaceBytes(args, launch);
    plan->result_bytes = op.ResultBytes(args);
  });
}

const char* kw_kernel_name(kw_operation operation, size_t index) {
  const char* name = nullptr;
  kw::Guarded([&] { name = kw::Registry::Get().Name(operation, index); });
  return name;
}
