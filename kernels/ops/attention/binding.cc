// Attention, its backward, and the choice of its blocks.
#include <cmath>

#include "kernels/ops/attention/op.h"
#include "kernels/ops/attention/pattern.h"
#include "kernels/python/library.h"
#include "tools/ops/_operators.h"

namespace kernelworks::kernels {
namespace {

using kw::Require;
using kw::ops::AbiDType;
using kw::ops::Launch;
using kw::ops::Runner;
using kw::ops::Tensor;
using BlockShape = std::array<int64_t, 2>;

// Which axes of q, k, v and out are the heads and the sequence.
struct Axes {
  explicit Axes(const std::string& layout) : head(layout == "bsnd" ? 2 : 1), row(3 - head) {}

  kw_tensor View(const Tensor& tensor) const {
    return {tensor.data, tensor.stride(0), tensor.stride(head), tensor.stride(row)};
  }

  const int head, row;
};

kw_array ArrayOf(const Tensor& tensor) {
  // To the library a null pointer means absent, which an empty tensor is not.
  static const int64_t kNothing = 0;
  return {tensor.data ? tensor.data : &kNothing,     AbiDType(tensor.dtype), tensor.stride(0),
          tensor.rank() == 4 ? tensor.stride(1) : 0, tensor.stride(-2),      tensor.stride(-1)};
}

// Broadcasts it to the scores.
kw_array BiasOf(const Tensor& bias, const kw_attention_forward_args& args) {
  constexpr const char* kAxes[] = {"batch", "heads", "s_q", "s_kv"};
  constexpr char kExpected[] = "bias: expected shape (batch|1, heads|1, s_q|1, s_kv|1), not ";
  Require(bias.rank() <= 4, kExpected, bias.shape);
  Tensor scores = {
      bias.data, bias.device, bias.dtype, {4, {args.batch, args.heads, args.s_q, args.s_kv}}};
  for (int axis = -bias.rank(); axis < 0; ++axis) {
    Require(bias.size(axis) == 1 || bias.size(axis) == scores.size(axis), kExpected, bias.shape,
            ": ", kAxes[4 + axis], " is ", scores.size(axis), axis == -1 ? " in k" : " in q");
    scores.strides[4 + axis] = bias.stride(axis);
  }
  return ArrayOf(scores);
}

void RequireHeadSize(const char* name, int64_t size) {
  Require(size >= 1 && size <= KW_MAX_HEAD_SIZE, name, ": head_size must be from 1 to ",
          KW_MAX_HEAD_SIZE, ", and is ", size);
}

// The rows and columns of blocks that cover the queries and keys.
BlockShape BlockGrid(int64_t s_q, int64_t s_kv, const BlockShape& block_shape) {
  for (const int64_t side : block_shape) {
    Require(side >= KW_MIN_BLOCK_SIDE && side <= KW_MAX_BLOCK_SIDE,
            "block_shape: each side must be from ", KW_MIN_BLOCK_SIDE, " to ", KW_MAX_BLOCK_SIDE,
            ", and one is ", side);
  }
  return {kw::CeilDiv(s_q, block_shape[0]), kw::CeilDiv(s_kv, block_shape[1])};
}

// The fields that attention and select_blocks share.
template <class Args, class Call>
Args Scores(const Call& call, Axes axes, bool paged = false) {
  const Tensor &q = call.q, &k = call.k;
  Args args{};
  args.size = sizeof args;
  args.batch = q.size(0);
  args.heads = q.size(axes.head);
  args.kv_heads = k.size(axes.head);
  args.s_q = q.size(axes.row);
  args.s_kv = k.size(axes.row);
  args.head_size = q.size(3);
  Require(paged || k.size(0) == args.batch, "k: its batch is ", k.size(0), ", and batch is ",
          args.batch, " in q");
  // To the C ABI, no key heads would mean as many as there are query heads.
  Require(args.heads == 0 || (args.kv_heads > 0 && args.heads % args.kv_heads == 0), "k: its ",
          args.kv_heads, " heads do not divide the ", args.heads, " of q");
  RequireHeadSize("q", args.head_size);
  args.dtype = AbiDType(q.dtype);
  args.scale = call.scale.value_or(1 / std::sqrt(args.head_size));
  args.q = axes.View(q);
  args.k = axes.View(k);
  if (call.key_range) args.key_range = ArrayOf(*call.key_range);
  args.causal = call.causal;
  args.align =
      kw::ops::Choose<kw_align>("causal_align", call.causal_align,
                                {{"top_left", KW_TOP_LEFT}, {"bottom_right", KW_BOTTOM_RIGHT}});
  return args;
}

// The library counts the diagonal's own key, and 0 leaves the side open.
int64_t WindowSide(const std::optional<int64_t>& keys, int64_t longest) {
  Require(keys.value_or(0) >= 0, "window: a side is ", keys.value_or(0),
          "; expected 0 or more, or None to leave it open");
  return keys ? std::min(*keys, longest) + 1 : 0;
}

void SetIndexList(const Tensor& sabi, const std::optional<BlockShape>& given,
                  kw_attention_forward_args& args) {
  const BlockShape block_shape = given.value_or(BlockShape{128, 128});
  const auto [rows, columns] = BlockGrid(args.s_q, args.s_kv, block_shape);
  Require(sabi.size(2) == rows && sabi.size(3) <= columns, "sabi: expected shape ",
          kw::ops::Shape{4, {args.batch, args.heads, rows, columns}}, " for a block_shape of ",
          block_shape[0], "x", block_shape[1], ", or a narrower one, not ", sabi.shape);
  Require(given || sabi.size(3) == columns, "sabi: its width is ", sabi.size(3), ", and there are ",
          columns, " blocks of 128 keys, so it may be for other blocks; pass its block_shape");
  args.block_q = block_shape[0];
  args.block_kv = block_shape[1];
  args.sabi = ArrayOf(sabi);
  args.sabi_width = sabi.size(3);
}

// The forward and the backward operator name these arguments alike.
template <class Call>
kw_attention_forward_args Forward(const Call& call) {
  const Axes axes(call.layout);
  auto args = Scores<kw_attention_forward_args>(call, axes, call.page_table.has_value());
  if (call.page_table) {
    args.page_table = ArrayOf(*call.page_table);
    args.pages = call.k.size(0);
    args.page_size = args.s_kv;
    Require(!__builtin_mul_overflow(call.page_table->size(1), args.page_size, &args.s_kv),
            "page_table: its pages hold too many keys");
  }
  Require(call.causal || call.window || args.align == KW_TOP_LEFT,
          "causal_align: it has no effect without causal=True or a window");
  args.v_head_size = call.v.size(3);
  RequireHeadSize("v", args.v_head_size);
  args.v = axes.View(call.v);
  args.out = axes.View(call.out);
  if (const std::optional<Tensor>& lse = call.lse) args.lse = static_cast<float*>(lse->data);
  if (call.sabi) SetIndexList(*call.sabi, call.block_shape, args);
  if (call.mask_index) args.mask_index = ArrayOf(*call.mask_index);
  if (const auto& masks = call.block_masks) {
    Require(!call.sabi || (masks->size(1) == args.block_q && masks->size(2) == args.block_kv),
            "block_masks: expected shape (masks, ", args.block_q, ", ", args.block_kv,
            ") for this block_shape, not ", masks->shape);
    args.block_masks = ArrayOf(*masks);
    args.masks = masks->size(0);
  }
  if (call.bias) args.bias = BiasOf(*call.bias, args);
  if (const auto& window = call.window) {
    Require(window->size() == 2, "window: expected (left, right), not ", window->size(), " values");
    args.window_left = WindowSide(window->front(), args.s_q + args.s_kv);
    args.window_right = WindowSide(window->back(), args.s_q + args.s_kv);
  }
  if (const auto& softcap = call.softcap) {
    Require(*softcap > 0 && std::isfinite(*softcap), "softcap: must be above 0 and finite, and is ",
            *softcap, "; None turns it off");
    args.softcap = *softcap;
  }
  return args;
}

}  // namespace

void Attention(const Launch& launch, const block_sparse_attention_call& call) {
  auto args = Forward(call);
  // On a device, only Triton's kernels split the keys.
  const bool decodes = args.s_q <= kw::Attention::kDecodedQueries;
  Runner(launch, call.kernel_name, call.threads, call.no_wait, decodes)
      .Run(KW_ATTENTION, args, "s_q=", args.s_q, " s_kv=", args.s_kv);
}

void AttentionBackward(const Launch& launch, const block_sparse_attention_backward_call& call) {
  const Axes axes(call.layout);
  const auto forward = Forward(call);
  kw_attention_backward_args args{};
  args.forward = &forward;
  args.d_out = axes.View(call.d_out);
  if (call.d_lse) args.d_lse = static_cast<const float*>(call.d_lse->data);
  args.d_q = axes.View(call.d_q);
  args.d_k = axes.View(call.d_k);
  args.d_v = axes.View(call.d_v);
  Runner(launch, call.kernel_name, call.threads, call.no_wait)
      .Run(KW_ATTENTION_BACKWARD, args, "s_q=", forward.s_q, " s_kv=", forward.s_kv);
}

void SelectBlocks(const Launch& launch, const select_blocks_call& call) {
  auto args = Scores<kw_select_blocks_args>(call, Axes(call.layout));
  BlockGrid(args.s_q, args.s_kv, call.block_shape);
  args.block_q = call.block_shape[0];
  args.block_kv = call.block_shape[1];
  Require(call.top_p || call.top_k, "top_p: give it, or top_k, or both");
  Require(call.top_k.value_or(1) > 0, "top_k: must be above 0, and is ", call.top_k.value_or(1));
  args.top_p = call.top_p.value_or(1);
  args.top_k = std::min(call.top_k.value_or(0), args.s_kv);
  if (call.keep) args.keep = ArrayOf(*call.keep), args.keep_ranges = call.keep->size(1);
  args.sabi = static_cast<uint16_t*>(call.sabi.data);
  Runner(launch, call.kernel_name, call.threads)
      .Run(KW_SELECT_BLOCKS, args, "s_q=", args.s_q, " s_kv=", args.s_kv);
}

// With no frame, it takes the default one.
void DrawBlocks(const Launch&, const draw_blocks_call& call) {
  const auto [rows, columns] = BlockGrid(call.s_q, call.s_kv, call.block_shape);
  Require(call.seed >= 0, "seed: must be at least 0, and is ", call.seed);
  kw::Frame frame = kw::Frame::Default(call.block_shape[0], call.block_shape[1]);
  if (const auto& sides = call.frame) frame = {(*sides)[0], (*sides)[1], (*sides)[2], (*sides)[3]};
  kw::Pattern(rows, columns, kw::Sparsity::Parse(call.sparsity), frame)
      .Fill(static_cast<uint16_t*>(call.sabi.data), call.batch * call.heads, call.seed);
}

}  // namespace kernelworks::kernels
