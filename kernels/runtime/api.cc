#include "kernels/runtime/api.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace kw {
namespace {

const AnyOperation* newest_operation = nullptr;

const AnyOperation& Numbered(kw_operation id) {
  for (const AnyOperation* each = newest_operation; each; each = each->next) {
    if (each->id == id) return *each;
  }
  throw Error(KW_UNSUPPORTED, Join("operation: this library has no number ", id));
}

const AnyOperation& Named(std::string_view name) {
  for (const AnyOperation* each = newest_operation; each; each = each->next) {
    if (each->name == name) return *each;
  }
  throw Error(KW_UNSUPPORTED, Join("operation: this library has none named '", name, "'"));
}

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

}  // namespace

AnyOperation::AnyOperation(kw_operation id, const char* name)
    : id(id), name(name), next(std::exchange(newest_operation, this)) {
  for (const AnyOperation* other = next; other; other = other->next) {
    if (other->id != id) continue;
    std::fprintf(stderr, "the operations %s and %s have one number; rename one\n", name,
                 other->name);
    std::abort();
  }
}

}  // namespace kw

int32_t kw_abi_version(void) { return KW_ABI_VERSION; }

const char* kw_last_error(void) { return kw::LastError(); }

kw_status kw_find_operation(const char* name, kw_operation* operation) {
  return kw::Guarded([&] {
    kw::Require(name && operation, "name, operation: a pointer is null");
    *operation = kw::Named(name).id;
  });
}

kw_status kw_run(kw_operation operation, const void* args, const kw_launch* launch) {
  return kw::Guarded([&] { kw::Numbered(operation).Run(args, kw::Validated(launch)); });
}

kw_status kw_plan_run(kw_operation operation, const void* args, const kw_launch* launch,
                      kw_plan* plan) {
  return kw::Guarded([&] {
    kw::Require(plan && plan->size >= KW_END_OF(kw_plan, result_bytes),
                "plan: the pointer is null, or its size is not set");
    kw::Numbered(operation).Plan(args, kw::Validated(launch), *plan);
  });
}

const char* kw_kernel_name(kw_operation operation, size_t index) {
  const char* name = nullptr;
  kw::Guarded([&] { name = kw::Registry::Get().Name(operation, index); });
  return name;
}

kw_status kw_use_selection(const char* path) {
  return kw::Guarded([&] { kw::Registry::Get().UseSelection(path); });
}
