// The frozen functions of ABI version 1.
#include <optional>

#include "kernels/kernelworks.h"
#include "kernels/runtime/checks.h"

namespace kw {
namespace {

kw_matmul_args Upgraded(const kw_gemm_args& g) {
  return {sizeof(kw_matmul_args), g.m, g.n, g.k, g.alpha, g.beta, g.a, g.b, g.c, 0, nullptr};
}

kw_attention_forward_args Upgraded(const kw_attention_args& old) {
  Require(old.causal >= KW_CAUSAL_NONE && old.causal <= KW_CAUSAL_BOTTOM_RIGHT,
          "causal: unknown value ", old.causal);
  kw_attention_forward_args args = {};
  args.size = sizeof args;
  args.batch = old.batch;
  args.heads = old.heads;
  args.kv_heads = old.kv_heads;
  args.s_q = old.s_q;
  args.s_kv = old.s_kv;
  args.head_size = old.head_size;
  args.dtype = old.dtype;
  args.scale = old.scale;
  args.q = old.q;
  args.k = old.k;
  args.v = old.v;
  args.out = old.out;
  args.lse = old.lse;
  args.causal = old.causal != KW_CAUSAL_NONE;
  args.align = old.causal == KW_CAUSAL_BOTTOM_RIGHT ? KW_BOTTOM_RIGHT : KW_TOP_LEFT;
  args.block_q = old.block_q;
  args.block_kv = old.block_kv;
  if (!old.sabi) return args;
  // Sizes that would make these wrap are refused by validation.
  args.sabi_width = CeilDiv(old.s_kv, Max(old.block_kv, 1));
  const uint64_t head = uint64_t(args.sabi_width) * CeilDiv(old.s_q, Max(old.block_q, 1));
  args.sabi = {old.sabi, KW_UINT16, int64_t(head * old.heads), int64_t(head), args.sabi_width, 1};
  return args;
}

// Runs the call, or only chooses if there is a place for the kernel's name.
template <class Old>
kw_status Forward(kw_operation operation, const Old* old, const kw_options* options,
                  std::optional<const char**> kernel = std::nullopt) {
  decltype(Upgraded(*old)) args;
  if (const kw_status status = Guarded([&] {
        Require(!kernel || *kernel, "kernel: the pointer is null");
        Require(old, "args: the pointer is null");
        args = Upgraded(*old);
      })) {
    return status;
  }
  const kw_options given = options ? *options : kw_options{};
  const kw_launch launch = {
      sizeof launch, given.kernel, given.threads, {}, given.stream, nullptr, 0, 0};
  if (!kernel) return kw_run(operation, &args, &launch);
  kw_plan plan = {sizeof plan, nullptr, 0, 0};
  const kw_status status = kw_plan_run(operation, &args, &launch, &plan);
  if (status == KW_OK) **kernel = plan.kernel;
  return status;
}

}  // namespace
}  // namespace kw

kw_status kw_gemm(const kw_gemm_args* args, const kw_options* options) {
  return kw::Forward(KW_GEMM, args, options);
}

kw_status kw_gemm_choose(const kw_gemm_args* args, const kw_options* options, const char** kernel) {
  return kw::Forward(KW_GEMM, args, options, kernel);
}

kw_status kw_attention(const kw_attention_args* args, const kw_options* options) {
  return kw::Forward(KW_ATTENTION, args, options);
}

kw_status kw_attention_choose(const kw_attention_args* args, const kw_options* options,
                              const char** kernel) {
  return kw::Forward(KW_ATTENTION, args, options, kernel);
}
