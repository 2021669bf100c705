// The C ABI, the same for every back end: validate, choose a kernel, run it.
#include "kernels/kernelworks.h"
#include "kernels/runtime/error.h"
#include "kernels/runtime/registry.h"
#include "kernels/runtime/validate.h"

namespace kw {
namespace {

bool HasNoOutput(const kw_gemm_args& args) { return args.m == 0 || args.n == 0; }
bool HasNoOutput(const kw_attention_args& args) {
  return args.batch == 0 || args.heads == 0 || args.s_q == 0;
}

template <class Args>
kw_status Run(const Args* given, const kw_options* given_options) {
  return Guarded([&] {
    const Args args = Validated(given);
    const kw_options options = Validated(given_options);
    if (!HasNoOutput(args)) Registry::Get().Choose(args, options).Run(args, options);
  });
}

template <class Args>
kw_status Choose(const Args* args, const kw_options* options, const char** kernel) {
  return Guarded([&] {
    Require(kernel, "kernel: the pointer is null");
    *kernel = Registry::Get().Choose(Validated(args), Validated(options)).name();
  });
}

}  // namespace
}  // namespace kw

const char* kw_last_error(void) { return kw::LastError(); }

kw_status kw_gemm(const kw_gemm_args* args, const kw_options* options) {
  return kw::Run(args, options);
}

kw_status kw_gemm_choose(const kw_gemm_args* args, const kw_options* options, const char** kernel) {
  return kw::Choose(args, options, kernel);
}

kw_status kw_attention(const kw_attention_args* args, const kw_options* options) {
  return kw::Run(args, options);
}

kw_status kw_attention_choose(const kw_attention_args* args, const kw_options* options,
                              const char** kernel) {
  return kw::Choose(args, options, kernel);
}

const char* kw_kernel_name(kw_operation operation, size_t index) {
  const char* name = nullptr;
  kw::Guarded([&] { name = kw::Registry::Get().Name(operation, index); });
  return name;
}
