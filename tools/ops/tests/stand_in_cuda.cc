// In place of the CUDA library: it computes nothing, and fails with what it was given.
#include <cstdio>

#include "kernels/kernelworks.h"

namespace {

thread_local char message[256];

kw_status Report(const void* first, const void* second, const kw_options* options) {
  std::snprintf(message, sizeof message, "stand-in got %p and %p on stream %p", first, second,
                options->stream);
  return KW_UNAVAILABLE;
}

}  // namespace

const char* kw_last_error(void) { return message; }

kw_status kw_gemm(const kw_gemm_args* args, const kw_options* options) {
  return Report(args->a.data, args->b.data, options);
}

kw_status kw_attention(const kw_attention_args* args, const kw_options* options) {
  return Report(args->q.data, args->v.data, options);
}

kw_status kw_gemm_choose(const kw_gemm_args*, const kw_options*, const char**) {
  return KW_UNSUPPORTED;
}

kw_status kw_attention_choose(const kw_attention_args*, const kw_options*, const char**) {
  return KW_UNSUPPORTED;
}
