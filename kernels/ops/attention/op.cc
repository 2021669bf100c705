#include "kernels/ops/attention/op.h"

#include <cfloat>

#include "kernels/ops/attention/sight.h"
#include "kernels/runtime/api.h"
#include "kernels/runtime/views.h"

namespace kw {
namespace {

using Forward = Attention::Args;

constexpr DtypeSet kIndices = SetOf(KW_INT32) | SetOf(KW_INT64);

void CheckTensor(const char* name, const kw_tensor& tensor, const Forward& args, int64_t heads,
                 int64_t rows, int64_t columns, Use use) {
  CheckArray(name, tensor.data, args.dtype,
             {{args.batch, tensor.batch_stride},
              {heads, tensor.head_stride},
              {rows, tensor.row_stride},
              {columns, 1}},
             use);
}

void CheckKeys(const char* name, const kw_tensor& tensor, Forward args, int64_t columns) {
  if (args.page_table.data) args.batch = args.pages, args.s_kv = args.page_size;
  CheckTensor(name, tensor, args, args.kv_heads, args.s_kv, columns, Use::kRead);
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

void CheckPages(const Forward& args) {
  CheckSize("pages", args.pages);
  Require(args.page_size >= KW_MIN_PAGE_SIZE, "page_table: a page must hold at least ",
          int{KW_MIN_PAGE_SIZE}, " keys, and holds ", args.page_size);
  Require(args.s_kv % args.page_size == 0, "s_kv: ", args.s_kv, " keys are not whole pages of ",
          args.page_size);
  CheckOptional("page_table", args.page_table, kIndices, args.batch, 1, 1,
                args.s_kv / args.page_size);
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
  if (args.page_table.data) CheckPages(args);
  CheckKeys("k", args.k, args, args.head_size);
  CheckOptional("key_range", args.key_range, kIndices, args.batch, 1, args.s_q, 2);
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
  CheckKeys("v", args.v, args, args.v_head_size);
  CheckTensor("out", args.out, args, args.heads, args.s_q, args.v_head_size, results);
  if (args.lse || results == Use::kRead) CheckPerQuery("lse", args.lse, args);

  for (int64_t* side : {&args.window_left, &args.window_right}) {
    Require(*side >= 0, "window: a side must not be negative");
    if (*side > args.s_q + args.s_kv) *side = 0;
  }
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
  if (args.block_masks.data || args.mask_index.data) {
    Require(args.sabi.data && args.block_masks.data && args.mask_index.data,
            "block_masks: it goes together with sabi and mask_index, and one of them is absent");
    CheckSize("masks", args.masks);
    CheckOptional("mask_index", args.mask_index, SetOf(KW_INT32), args.batch, args.heads,
                  CeilDiv(args.s_q, args.block_q), args.sabi_width);
    CheckOptional("block_masks", args.block_masks, SetOf(KW_BOOL), args.masks, 1, args.block_q,
                  args.block_kv);
  }
  return args;
}

// What a stride of 0 repeats is checked once.
int64_t Distinct(int64_t size, int64_t stride) { return stride ? size : Min(size, 1); }

// Calls check(batch, head, row) for each row of an array, if it is there.
template <class Check>
void ForEachRow(const kw_array& array, int64_t batches, int64_t heads, int64_t rows,
                const Check& check) {
  if (!array.data) return;
  for (int64_t batch = 0; batch < Distinct(batches, array.batch_stride); ++batch) {
    for (int64_t head = 0; head < Distinct(heads, array.head_stride); ++head) {
      for (int64_t row = 0; row < Distinct(rows, array.row_stride); ++row) check(batch, head, row);
    }
  }
}

void CheckIndexList(const Forward& args, int64_t batch, int64_t head, int64_t row) {
  const kw_matrix list = HeadOf(args.sabi, batch, head);
  const int64_t padding = list.dtype == KW_UINT16 ? KW_SABI_PADDING : -1;
  const int64_t blocks = CeilDiv(args.s_kv, args.block_kv);
  bool padded = false;
  for (int64_t column = 0, previous = -1; column < args.sabi_width; ++column) {
    const int64_t block = IntegerAt(list, row, column);
    if (block == padding) {
      padded = true;
    } else if (!padded && block > previous && block < blocks) {
      previous = block;
    } else {
      const std::string problem = padded              ? "follows the padding"
                                  : block >= blocks   ? Join("is past the last block, ", blocks - 1)
                                  : block < 0         ? "is negative, and only -1 is padding"
                                  : block == previous ? "is repeated"
                                                      : "is not in ascending order";
      Reject("sabi[", batch, ", ", head, ", ", row, ", ", column, "]: block ", block, " ", problem);
    }
  }
}

void CheckMaskIndex(const Forward& args, int64_t batch, int64_t head, int64_t row) {
  const kw_matrix numbers = HeadOf(args.mask_index, batch, head);
  for (int64_t column = 0; column < args.sabi_width; ++column) {
    const int64_t mask = IntegerAt(numbers, row, column);
    Require(mask >= -1 && mask < args.masks, "mask_index[", batch, ", ", head, ", ", row, ", ",
            column, "]: must be -1 or one of the ", args.masks, " masks, and is ", mask);
  }
}

void CheckRanges(const char* name, const kw_array& ranges, const Forward& args, int64_t rows) {
  ForEachRow(ranges, args.batch, 1, rows, [&](int64_t batch, int64_t, int64_t row) {
    for (const int side : {0, 1}) {
      const int64_t bound = IntegerAt(HeadOf(ranges, batch, 0), row, side);
      Require(bound >= 0 && bound <= args.s_kv, name, "[", batch, ", ", row, ", ", side,
              "]: must be from 0 to the ", args.s_kv, " keys, and is ", bound);
    }
  });
}

// Servers pad their tables, so only the pages that the sequence reaches count.
void CheckPageTable(const Forward& args, int64_t batch) {
  Span keys = {0, 0};
  for (int64_t query = 0; query < args.s_q; ++query) keys = keys | KeysInSight(args, batch, query);
  if (keys.empty()) return;
  const kw_matrix table = HeadOf(args.page_table, batch, 0);
  for (int64_t column = keys.first / args.page_size; column * args.page_size < keys.end; ++column) {
    const int64_t page = IntegerAt(table, 0, column);
    Require(page >= 0 && page < args.pages, "page_table[", batch, ", ", column,
            "]: must be one of the ", args.pages, " pages, and is ", page);
  }
}

}  // namespace

Forward Attention::Validated(const void* given) {
  return ValidatedForward("args", given, Use::kWritten);
}

void Attention::CheckContents(const Args& args) {
  if (IsEmpty(args)) return;
  const int64_t rows = args.sabi.data ? CeilDiv(args.s_q, args.block_q) : 0;
  ForEachRow(args.sabi, args.batch, args.heads, rows,
             [&](auto... place) { CheckIndexList(args, place...); });
  ForEachRow(args.mask_index, args.batch, args.heads, rows,
             [&](auto... place) { CheckMaskIndex(args, place...); });
  CheckRanges("key_range", args.key_range, args, args.s_q);
  for (int64_t batch = 0; args.page_table.data && batch < args.batch; ++batch) {
    CheckPageTable(args, batch);
  }
}

void Attention::CheckContents(Args args,
                              const std::function<void(void*, const void*, size_t)>& read) {
  if (IsEmpty(args)) return;
  std::vector<std::vector<char>> copies;
  const auto bring = [&](kw_array& array, int64_t heads, int64_t rows, int64_t columns) {
    if (!array.data || columns == 0) return;
    int64_t lowest = 0, highest = 0;
    for (const int64_t reach :
         {(args.batch - 1) * array.batch_stride, (heads - 1) * array.head_stride,
          (rows - 1) * array.row_stride, (columns - 1) * array.column_stride}) {
      (reach < 0 ? lowest : highest) += reach * SizeOf(array.dtype);
    }
    std::vector<char>& copy = copies.emplace_back(highest - lowest + SizeOf(array.dtype));
    read(copy.data(), static_cast<const char*>(array.data) + lowest, copy.size());
    array.data = copy.data() - lowest;
  };
  const int64_t rows = args.sabi.data ? CeilDiv(args.s_q, args.block_q) : 0;
  bring(args.sabi, args.heads, rows, args.sabi_width);
  bring(args.mask_index, args.heads, rows, args.sabi_width);
  bring(args.key_range, 1, args.s_q, 2);
  bring(args.page_table, 1, 1, args.page_table.data ? args.s_kv / args.page_size : 0);
  CheckContents(args);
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
  if (args.page_table.data) {
    throw Error(KW_UNSUPPORTED, "page_table: pages are for inference, and have no gradient");
  }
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
  Args args = {{}, given.top_p, given.sabi, given.top_k, given.keep, given.keep_ranges};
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
  args.key_range = given.key_range;
  CheckScores(args);
  CheckSize("top_k", args.top_k);
  CheckSize("keep_ranges", args.keep_ranges);
  CheckOptional("keep", args.keep, kIndices, args.batch, 1, args.keep_ranges, 2);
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

void SelectBlocks::CheckContents(const Args& args) {
  Attention::CheckContents(args);
  CheckRanges("keep", args.keep, args, args.keep_ranges);
}

Fields SelectBlocks::CaseOf(const Args& args) {
  Fields fields = Attention::CaseOf(args);
  return fields.Number("block_q", args.block_q).Number("block_kv", args.block_kv);
}

KW_ADD_OPERATION(Attention);
KW_ADD_OPERATION(AttentionBackward);
KW_ADD_OPERATION(SelectBlocks);

}  // namespace kw
