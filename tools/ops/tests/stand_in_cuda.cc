// In place of the CUDA library: it computes nothing, and fails with what it was given.
#include <cstdio>
#include <cstring>

#include "kernels/runtime/backend.h"

namespace {

thread_local char message[256];

}  // namespace

int32_t kw_abi_version(void) { return KW_ABI_VERSION; }
const char* kw_last_error(void) { return message; }
const char* kw_kernel_name(kw_operation, size_t) { return nullptr; }
const kw::Backend* kw_backend() { return nullptr; }

kw_status kw_plan_run(kw_operation operation, const void*, const kw_launch*, kw_plan* plan) {
  if (operation == KW_ATTENTION_BACKWARD) {
    std::strcpy(message, "the stand-in has no backward");
    return KW_UNSUPPORTED;
  }
  plan->workspace_bytes = 96;
  return KW_OK;
}

kw_status kw_run(kw_operation operation, const void* args, const kw_launch* launch) {
  const auto* gemm = static_cast<const kw_matmul_args*>(args);
  const auto* attention = static_cast<const kw_attention_forward_args*>(args);
  // The binding's workspace must be memory that can be written.
  std::memset(launch->workspace, 0, launch->workspace_bytes);
  std::snprintf(message, sizeof message, "stand-in got %p and %p on stream %p, with %zu bytes%s",
                operation == KW_GEMM ? gemm->a.data : attention->q.data,
                operation == KW_GEMM ? gemm->b.data : attention->v.data, launch->stream,
                launch->workspace_bytes, launch->no_wait ? ", and no wait" : "");
  return KW_UNAVAILABLE;
}

kw_status kw_use_selection(const char*) { return KW_OK; }
