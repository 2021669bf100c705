#include <cmath>

#include "kernels/python/block_shape.h"
#include "kernels/python/library.h"
#include "tools/ops/_operators.h"

namespace kernelworks::kernels {
namespace {

using kw::Require;
using kw::ops::Tensor;

kw_tensor Rows(const char* name, const Tensor& tensor) {
  Require(tensor.stride(3) == 1 || tensor.size(3) == 1 || tensor.empty(), name,
          ": its last axis must be contiguous, and has stride ", tensor.stride(3), "; copy it");
  return {tensor.data, tensor.stride(0), tensor.stride(1), tensor.stride(2)};
}

kw_causal Causal(bool causal, const std::string& align) {
  const bool top_left = align == "top_left";
  Require(top_left || align == "bottom_right",
          "causal_align: expected 'top_left' or 'bottom_right', not '", align, "'");
  Require(causal || top_left, "causal_align: it has no effect without causal=True");
  return !causal ? KW_CAUSAL_NONE : top_left ? KW_CAUSAL_TOP_LEFT : KW_CAUSAL_BOTTOM_RIGHT;
}

void SetIndexList(const Tensor& sabi, const std::array<int64_t, 2>& block_shape,
                  kw_attention_args& args) {
  const auto [rows, columns] = kw::ops::BlockGrid(args.s_q, args.s_kv, block_shape);
  Require(sabi.size(2) == rows && sabi.size(3) == columns, "sabi: expected shape ",
          kw::ops::Shape{4, {args.batch, args.heads, rows, columns}}, " for a block_shape of ",
          block_shape[0], "x", block_shape[1], ", not ", sabi.shape);
  Require(sabi.contiguous(), "sabi: it must be contiguous; copy it");
  args.block_q = block_shape[0];
  args.block_kv = block_shape[1];
  args.sabi = static_cast<const uint16_t*>(sabi.data);
}

}  // namespace

void Attention(const kw::ops::Launch& launch, const Tensor& q, const Tensor& k, const Tensor& v,
               const std::optional<Tensor>& sabi, const std::array<int64_t, 2>& block_shape,
               const std::optional<double>& scale, bool causal, const std::string& causal_align,
               bool /*return_lse*/, const std::optional<std::string>& kernel_name, int64_t threads,
               const Tensor& out, const std::optional<Tensor>& lse) {
  kw_attention_args args{};
  args.batch = q.size(0);
  args.heads = q.size(1);
  args.kv_heads = k.size(1);
  args.s_q = q.size(2);
  args.s_kv = k.size(2);
  args.head_size = q.size(3);
  // To the C ABI, no key heads would mean as many as there are query heads.
  Require(args.heads == 0 || (args.kv_heads > 0 && args.heads % args.kv_heads == 0), "k: its ",
          args.kv_heads, " heads do not divide the ", args.heads, " of q");
  Require(args.head_size >= 1 && args.head_size <= 256,
          "q: head_size must be from 1 to 256, and is ", args.head_size);
  args.dtype = kw::ops::AbiDType(q.dtype);
  args.scale = scale.value_or(1 / std::sqrt(args.head_size));
  args.causal = Causal(causal, causal_align);
  args.q = Rows("q", q);
  args.k = Rows("k", k);
  args.v = Rows("v", v);
  args.out = Rows("out", out);
  if (sabi) SetIndexList(*sabi, block_shape, args);
  if (lse) args.lse = static_cast<float*>(lse->data);
  kw::ops::Runner(launch, kernel_name, threads).Run(args);
}

}  // namespace kernelworks::kernels
