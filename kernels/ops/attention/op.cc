#include "kernels/ops/attention/op.h"

#include <cfloat>

#include "kernels/runtime/api.h"
#include "kernels/runtime/views.h"

namespace kw {
namespace {

using Forward = Attention::Args;

void CheckTensor(const char* name, const kw_tensor& tensor, const Forward& args, int64_t heads,
                 int64_t rows, int64_t columns, Use use) {
  CheckArray(name, tensor.data, args.dtype,
             {{args.batch, tensor.batch_stride},
              {heads, tensor.head_stride},
              {rows, tensor.row_stride},
              {columns, 1}},
             use);
}

void CheckOptional(const char* name, const kw_array& array, DtypeSet dtypes, int64_t batch,
                   int64_t heads, int64_t rows, int64_t columns) {
  if (!array.data) return;
  CheckDtype(name, array.dtype, dtypes);
  CheckArray(name, array.data, array.dtype,
             {{batch, array.batch_stride},
              {heads, array.head_stride},
              {rows, array.row_stride},
              {columns, array.column_stride}},
             Use::kRead);
}

void CheckPerQuery(const char* name, const float* values, const Forward& args) {
  CheckArray(name, values, KW_FP32, {{args.batch, 0}, {args.heads, 0}, {args.s_q, 0}}, Use::kRead);
}

// All that the scores depend on.
void CheckScores(Forward& args) {
  CheckSize("batch", args.batch);
  CheckSize("heads", args.heads);
  CheckSize("kv_heads", args.kv_heads);
  CheckSize("s_q", args.s_q);
  CheckSize("s_kv", args.s_kv);
  if (args.kv_heads == 0) args.kv_heads = args.heads;
  Require(args.heads == 0 || args.heads % args.kv_heads == 0, "kv_heads: ", args.kv_heads,
          " does not divide the ", args.heads, " query heads");
  CheckRange("head_size", args.head_size, 1, KW_MAX_HEAD_SIZE);
  CheckDtype("dtype", args.dtype, kFloats);
  Require(std::isfinite(args.scale), "scale: must be finite");
  CheckRange("align", args.align, KW_TOP_LEFT, KW_BOTTOM_RIGHT);
  CheckTensor("q", args.q, args, args.heads, args.s_q, args.head_size, Use::kRead);
  CheckTensor("k", args.k, args, args.kv_heads, args.s_kv, args.head_size, Use::kRead);
}

void CheckBlocks(const Forward& args, kw_dtype list_dtype) {
  Require(Min(args.block_q, args.block_kv) >= KW_MIN_BLOCK_SIDE &&
              Max(args.block_q, args.block_kv) <= KW_MAX_BLOCK_SIDE,
          "block_shape: each side must be from ", int{KW_MIN_BLOCK_SIDE}, " to ",
          int{KW_MAX_BLOCK_SIDE}, ", and it is ", args.block_q, "x", args.block_kv);
  const int64_t columns = CeilDiv(args.s_kv, args.block_kv);
  Require(list_dtype != KW_UINT16 || columns <= KW_SABI_PADDING, "sabi: ", columns,
          " key blocks do not fit its 16 bits");
}

Forward ValidatedForward(const char* name, const void* given, Use results) {
  auto args = ReadSized<Forward>(name, given, KW_END_OF(Forward, softcap));
  CheckScores(args);
  if (args.v_head_size == 0) args.v_head_size = args.head_size;
  CheckRange("v_head_size", args.v_head_size, 1, KW_MAX_HEAD_SIZE);
  CheckTensor("v", args.v, args, args.kv_heads, args.s_kv, args.v_head_size, Use::kRead);
  CheckTensor("out", args.out, args, args.heads, args.s_q, args.v_head_size, results);
  if (args.lse || results == Use::kRead) CheckPerQuery("lse", args.lse, args);

  for (int64_t* side : {&args.window_left, &args.window_right}) {
    Require(*side >= 0, "window: a side must not be negative");
    if (*side > args.s_q + args.s_kv) *side = 0;
  }
  CheckOptional("key_range", args.key_range, SetOf(KW_INT32) | SetOf(KW_INT64), args.batch, 1,
                args.s_q, 2);
  CheckOptional("bias", args.bias, kFloats | SetOf(KW_BOOL), args.batch, args.heads, args.s_q,
                args.s_kv);
  Require(args.softcap == 0 || (args.softcap >= FLT_MIN && args.softcap <= FLT_MAX),
          "softcap: must be above 0 and finite, and is ", args.softcap);
  if (args.sabi.data) {
    CheckBlocks(args, args.sabi.dtype);
    CheckSize("sabi_width", args.sabi_width);
    CheckOptional("sabi", args.sabi, SetOf(KW_UINT16) | SetOf(KW_INT32), args.batch, args.heads,
                  CeilDiv(args.s_q, args.block_q), args.sabi_width);
  }
  return args;
}

// What a stride of 0 repeats is checked once.
int64_t Distinct(int64_t size, int64_t stride) { return stride ? size : Min(size, 1); }

void CheckIndexList(const Forward& args, int64_t batch, int64_t head) {
  const kw_matrix list = HeadOf(args.sabi, batch, head);
  const int64_t padding = list.dtype == KW_UINT16 ? KW_SABI_PADDING : -1;
  const int64_t blocks = CeilDiv(args.s_kv, args.block_kv);
  for (int64_t row = 0; row < Distinct(CeilDiv(args.s_q, args.block_q), list.row_stride); ++row) {
    bool padded = false;
    for (int64_t column = 0, previous = -1; column < args.sabi_width; ++column) {
      const int64_t block = IntegerAt(list, row, column);
      if (block == padding) {
        padded = true;
      } else if (!padded && block > previous && block < blocks) {
        previous = block;
      } else {
        const std::string problem = padded            ? "follows the padding"
                                    : block >= blocks ? Join("is past the last block, ", blocks - 1)
                                    : block < 0       ? "is negative, and only -1 is padding"
                                    : block == previous ? "is repeated"
                                                        : "is not in ascending order";
        Reject("sabi[", batch, ", ", head, ", ", row, ", ", column, "]: block ", block, " ",
               problem);
      }
    }
  }
}

void CheckKeyRanges(const Forward& args, int64_t batch) {
  const kw_matrix ranges = HeadOf(args.key_range, batch, 0);
  for (int64_t query = 0; query < Distinct(args.s_q, ranges.row_stride); ++query) {
    for (const int side : {0, 1}) {
      const int64_t bound = IntegerAt(ranges, query, side);
      Require(bound >= 0 && bound <= args.s_kv, "key_range[", batch, ", ", query, ", ", side,
              "]: must be from 0 to the ", args.s_kv, " keys, and is ", bound);
    }
  }
}

}  // namespace

Forward Attention::Validated(const void* given) {
  return ValidatedForward("args", given, Use::kWritten);
}

void Attention::CheckContents(const Args& args) {
  if (IsEmpty(args)) return;
  if (args.sabi.data) {
    for (int64_t batch = 0; batch < Distinct(args.batch, args.sabi.batch_stride); ++batch) {
      for (int64_t head = 0; head < Distinct(args.heads, args.sabi.head_stride); ++head) {
        CheckIndexList(args, batch, head);
      }
    }
  }
  if (args.key_range.data) {
    for (int64_t batch = 0; batch < Distinct(args.batch, args.key_range.batch_stride); ++batch) {
      CheckKeyRanges(args, batch);
    }
  }
}

Fields Attention::CaseOf(const Args& args) {
  Fields fields;
  fields.Number("b", args.batch).Number("h", args.heads).Number("kv_heads", args.kv_heads);
  fields.Number("s_q", args.s_q).Number("s_kv", args.s_kv).Number("d", args.head_size);
  args.sabi.data ? fields.Number("block_q", args.block_q).Number("block_kv", args.block_kv)
                 : fields.Any("block_q").Any("block_kv");
  fields.Text("dtype", NameOf(args.dtype)).Flag("causal", args.causal);
  if (args.v_head_size != args.head_size) fields.Number("d_v", args.v_head_size);
  return fields;
}

Fields Attention::FormOf(const Args& args) {
  Fields form;
  if (args.align == KW_BOTTOM_RIGHT) form.Text("align", "bottom_right");
  if (args.softcap) form.Number("softcap", args.softcap);
  if (!args.window_left && !args.window_right) return form;
  const auto beside = [](int64_t side) { return side ? side - 1 : 1 << 26; };
  return form.Text("window", Join(beside(args.window_left), ",", beside(args.window_right)));
}

AttentionBackward::Args AttentionBackward::Validated(const void* pointer) {
  using Given = kw_attention_backward_args;
  const auto given = ReadSized<Given>("args", pointer, KW_END_OF(Given, d_v));
  const Args args = {ValidatedForward("forward", given.forward, Use::kRead),
                     given.d_out,
                     given.d_lse,
                     given.d_q,
                     given.d_k,
                     given.d_v};
  CheckTensor("d_out", args.d_out, args, args.heads, args.s_q, args.v_head_size, Use::kRead);
  if (args.d_lse) CheckPerQuery("d_lse", args.d_lse, args);
  CheckTensor("d_q", args.d_q, args, args.heads, args.s_q, args.head_size, Use::kWritten);
  CheckTensor("d_k", args.d_k, args, args.kv_heads, args.s_kv, args.head_size, Use::kWritten);
  CheckTensor("d_v", args.d_v, args, args.kv_heads, args.s_kv, args.v_head_size, Use::kWritten);
  return args;
}

SelectBlocks::Args SelectBlocks::Validated(const void* pointer) {
  using Given = kw_select_blocks_args;
  const auto given = ReadSized<Given>("args", pointer, KW_END_OF(Given, sabi));
  Args args = {{}, given.top_p, given.sabi};
  args.batch = given.batch;
  args.heads = given.heads;
  args.kv_heads = given.kv_heads;
  args.s_q = given.s_q;
  args.s_kv = given.s_kv;
  args.head_size = args.v_head_size = given.head_size;
  args.dtype = given.dtype;
  args.scale = given.scale;
  args.q = given.q;
  args.k = given.k;
  args.causal = given.causal;
  args.align = given.align;
  args.block_q = given.block_q;
  args.block_kv = given.block_kv;
  CheckScores(args);
  CheckBlocks(args, KW_UINT16);
  Require(args.top_p > 0 && args.top_p <= 1, "top_p: must be above 0 and at most 1, and is ",
          args.top_p);
  CheckArray("sabi", args.selected, KW_UINT16,
             {{args.batch, 0},
              {args.heads, 0},
              {CeilDiv(args.s_q, args.block_q), 0},
              {CeilDiv(args.s_kv, args.block_kv), 0}},
             Use::kRead);
  return args;
}

Fields SelectBlocks::CaseOf(const Args& args) {
  Fields fields = Attention::CaseOf(args);
  return fields.Number("block_q", args.block_q).Number("block_kv", args.block_kv);
}

KW_ADD_OPERATION(Attention);
KW_ADD_OPERATION(AttentionBackward);
KW_ADD_OPERATION(SelectBlocks);

}  // namespace kw
