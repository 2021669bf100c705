#include "kernels/ops/attention/problem.h"

#include "kernels/runtime/random.h"

namespace kw::bench {
namespace {

constexpr int64_t kGap = 8;

// With `present` false, of no elements.
std::vector<Axis> TensorAxes(const AttentionShape& s, int64_t heads, int64_t rows, int64_t size,
                             bool present = true) {
  const int64_t batch = present ? s.batch : 0, row = size + kGap;
  if (s.interleaved)
    return {{batch, rows * heads * row}, {heads, row}, {rows, heads * row}, {size, 1}};
  return {{batch, heads * rows * size}, {heads, rows * size}, {rows, size}, {size, 1}};
}

std::vector<Axis> KeyAxes(AttentionShape s, int64_t size) {
  if (s.page_size) s.batch *= s.s_kv / s.page_size, s.s_kv = s.page_size;
  return TensorAxes(s, s.kv_heads, s.s_kv, size);
}

int64_t BytesOf(const AttentionShape& s, double kept = 1) {
  return s.batch * (s.heads * s.s_q + kept * s.kv_heads * s.s_kv) * (s.head_size + s.v_head_size) *
         SizeOf(s.dtype);
}

double Products(const AttentionShape& s) { return 2.0 * s.batch * s.heads * s.s_q * s.s_kv; }

int64_t BlocksOf(const AttentionShape& s, const AttentionOptions& o) {
  return s.batch * s.heads * CeilDiv(s.s_q, o.block_q) * CeilDiv(s.s_kv, o.block_kv);
}

kw_tensor Tensor(const Operand& operand, Side side) {
  return {operand.At(side), operand.stride(0), operand.stride(1), operand.stride(2)};
}

kw_array Array(const std::shared_ptr<const Operand>& operand, Side side) {
  if (!operand) return {};
  return {operand->At(side),  operand->dtype,     operand->stride(0),
          operand->stride(1), operand->stride(2), operand->stride(3)};
}

kw_attention_forward_args ForwardArgs(const AttentionTensors& t, const AttentionOptions& o,
                                      const Operand& out, const Operand* lse, Side side) {
  const AttentionShape& s = t.shape;
  kw_attention_forward_args args{};
  args.size = sizeof args;
  args.batch = s.batch, args.heads = s.heads, args.kv_heads = s.kv_heads;
  args.s_q = s.s_q, args.s_kv = s.s_kv;
  args.head_size = s.head_size, args.v_head_size = s.v_head_size;
  args.dtype = s.dtype, args.scale = o.scale;
  args.q = Tensor(t.q, side), args.k = Tensor(t.k, side), args.v = Tensor(t.v, side);
  args.out = Tensor(out, side);
  args.lse = lse ? reinterpret_cast<float*>(lse->At(side)) : nullptr;
  args.causal = o.causal, args.align = o.align;
  args.window_left = o.window_left, args.window_right = o.window_right;
  args.key_range = Array(o.key_range, side);
  args.sabi = Array(o.sabi, side), args.sabi_width = o.sabi_width;
  args.block_q = o.block_q, args.block_kv = o.block_kv;
  args.bias = Array(o.bias, side), args.softcap = o.softcap;
  args.page_table = Array(o.page_table, side), args.page_size = s.page_size;
  args.pages = s.page_size ? s.batch * s.s_kv / s.page_size : 0;
  args.mask_index = Array(o.mask_index, side);
  args.block_masks = Array(o.block_masks, side), args.masks = o.masks;
  return args;
}

}  // namespace

AttentionTensors::AttentionTensors(const Device& device, const AttentionShape& s, bool gradients)
    : device(device),
      shape(s),
      q(device, s.dtype, TensorAxes(s, s.heads, s.s_q, s.head_size), BytesOf(s)),
      k(device, s.dtype, KeyAxes(s, s.head_size), BytesOf(s)),
      v(device, s.dtype, KeyAxes(s, s.v_head_size), BytesOf(s)),
      out(device, s.dtype, TensorAxes(s, s.heads, s.s_q, s.v_head_size, !gradients)),
      lse(device, KW_FP32, {{s.batch * s.heads * s.s_q, 1}}),
      d_out(device, s.dtype, TensorAxes(s, s.heads, s.s_q, s.v_head_size, gradients)),
      d_lse(device, KW_FP32, {{gradients * s.batch * s.heads * s.s_q, 1}}),
      d_q(device, s.dtype, TensorAxes(s, s.heads, s.s_q, s.head_size, gradients)),
      d_k(device, s.dtype, TensorAxes(s, s.kv_heads, s.s_kv, s.head_size, gradients)),
      d_v(device, s.dtype, TensorAxes(s, s.kv_heads, s.s_kv, s.v_head_size, gradients)) {
  uint64_t seed = 20;
  for (const Operand* input : {&q, &k, &v, &d_out, &d_lse}) input->FillRandom(++seed);
}

std::shared_ptr<const Operand> ShuffledPages(const AttentionTensors& tensors) {
  const int64_t batch = tensors.shape.batch, width = tensors.shape.s_kv / tensors.shape.page_size;
  const auto table = std::make_shared<Operand>(
      tensors.device, KW_INT32, std::vector<Axis>{{batch, width}, {1, 0}, {1, 0}, {width, 1}});
  auto* const pages = reinterpret_cast<int32_t*>(table->At(Side::kHost));
  Random random(28);
  for (int32_t page = 0; page < batch * width; ++page) {
    pages[page] = page;
    std::swap(pages[page], pages[random.Below(page + 1)]);
  }
  table->Upload();
  return table;
}

AttentionProblem::AttentionProblem(kw_operation operation,
                                   std::shared_ptr<const AttentionTensors> tensors,
                                   AttentionOptions options, double top_p)
    : operation_(operation),
      tensors_(tensors),
      options_(options),
      top_p_(top_p),
      out_(tensors->device, tensors->shape.dtype,
           TensorAxes(tensors->shape, tensors->shape.heads, tensors->shape.s_q,
                      tensors->shape.v_head_size, operation == KW_ATTENTION_BACKWARD)),
      lse_(tensors->device, KW_FP32,
           {{tensors->shape.batch * tensors->shape.heads * tensors->shape.s_q, 1}}),
      selected_(tensors->device, KW_UINT16,
                {{operation == KW_SELECT_BLOCKS ? BlocksOf(tensors->shape, options) : 0, 1}}) {
  const AttentionShape& s = tensors->shape;
  if (operation == KW_ATTENTION) {
    outputs_ = {&tensors->out, &tensors->lse};
    operations = Products(s) * (s.head_size + s.v_head_size) * options.kept;
    bytes = BytesOf(s, s.s_q <= options.block_q ? options.kept : 1);
  } else if (operation == KW_SELECT_BLOCKS) {
    outputs_ = {&selected_};
    operations = Products(s) * s.head_size * 4 / options.block_q;
    bytes = s.batch * s.kv_heads * s.s_kv * s.head_size * SizeOf(s.dtype);
  } else {
    outputs_ = {&tensors->d_q, &tensors->d_k, &tensors->d_v};
    operations = Products(s) * (3 * s.head_size + 2 * s.v_head_size) * options.kept;
    bytes = 2 * BytesOf(s);
    const Library& library = tensors->device.library;
    const kw_launch launch = tensors->device.Launch();
    AttentionProblem::Args(Side::kDevice);
    library.Check(library.run(KW_ATTENTION, &forward_, &launch));
    out_.Download();
    lse_.Download();
  }
}

const void* AttentionProblem::Args(Side side) {
  const AttentionTensors& t = *tensors_;
  const AttentionOptions& o = options_;
  if (operation_ == KW_ATTENTION_BACKWARD) {
    forward_ = ForwardArgs(t, o, out_, &lse_, side);
    const auto of = [side](const Operand& operand) { return Tensor(operand, side); };
    float* const d_lse = o.with_lse ? reinterpret_cast<float*>(t.d_lse.At(side)) : nullptr;
    backward_ = {sizeof backward_, &forward_, of(t.d_out), d_lse, of(t.d_q), of(t.d_k), of(t.d_v)};
    return &backward_;
  }
  const auto& f = forward_ = ForwardArgs(t, o, t.out, o.with_lse ? &t.lse : nullptr, side);
  if (operation_ == KW_ATTENTION) return &forward_;
  auto* const sabi = reinterpret_cast<uint16_t*>(selected_.At(side));
  const kw_array keep = Array(o.keep, side);
  selection_ = {sizeof selection_, f.batch,   f.heads,      f.kv_heads, f.s_q, f.s_kv,
                f.head_size,       f.dtype,   f.scale,      f.q,        f.k,   f.causal,
                f.align,           f.block_q, f.block_kv,   top_p_,     sabi,  o.top_k,
                f.key_range,       keep,      o.keep_ranges};
  return &selection_;
}

std::string AttentionProblem::Check() {
  const void* const args = Args(Side::kHost);
  const int64_t rows = options_.checked_rows;
  if (operation_ == KW_ATTENTION) return CheckForward(forward_, rows);
  if (operation_ == KW_SELECT_BLOCKS)
    return CheckSelection(SelectBlocks::Validated(args), rows / 4);
  return CheckBackward(AttentionBackward::Validated(args), rows / 2);
}

}  // namespace kw::bench
