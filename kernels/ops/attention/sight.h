// Which keys a query sees. Every attention kernel asks here, on the CPU and on a GPU, so that all
// of them agree. A GPU counts in 32 bits.
#pragma once

#include "kernels/kernelworks.h"
#include "kernels/runtime/numbers.h"

#ifdef __CUDACC__
#define KW_ANYWHERE __host__ __device__ __forceinline__
#else
#define KW_ANYWHERE inline
#endif

namespace kw {

// Consecutive keys, or queries.
template <class Int>
struct alignas(8) BasicSpan {
  Int first, end;

  KW_ANYWHERE Int size() const { return empty() ? 0 : end - first; }
  KW_ANYWHERE bool empty() const { return end <= first; }
  KW_ANYWHERE bool Holds(BasicSpan other) const { return first <= other.first && other.end <= end; }
  KW_ANYWHERE BasicSpan operator&(BasicSpan other) const {
    return {first < other.first ? other.first : first, end < other.end ? end : other.end};
  }
  // The shortest span that holds both.
  KW_ANYWHERE BasicSpan operator|(BasicSpan other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {first < other.first ? first : other.first, end < other.end ? other.end : end};
  }
};
using Span = BasicSpan<int64_t>;

// An entry of sabi or of key_range.
KW_ANYWHERE int64_t EntryOf(const kw_array& array, int64_t offset) {
  if (array.dtype == KW_UINT16) return static_cast<const uint16_t*>(array.data)[offset];
  if (array.dtype == KW_INT32) return static_cast<const int32_t*>(array.data)[offset];
  return static_cast<const int64_t*>(array.data)[offset];
}

KW_ANYWHERE int64_t RowOffset(const kw_array& array, int64_t batch, int64_t head, int64_t row) {
  return batch * array.batch_stride + head * array.head_stride + row * array.row_stride;
}

// Query i lines up with key i plus this.
KW_ANYWHERE int64_t DiagonalOf(const kw_attention_forward_args& args) {
  return args.align == KW_BOTTOM_RIGHT ? args.s_kv - args.s_q : 0;
}

// The keys that causal, the window and key_range leave to a query. A range is clamped to the keys.
template <class Int>
KW_ANYWHERE BasicSpan<Int> KeysInSight(const kw_attention_forward_args& args, Int batch,
                                       Int query) {
  const Int diagonal = query + Int(DiagonalOf(args)), s_kv = args.s_kv;
  const Int left = args.window_left, right = args.causal ? 1 : args.window_right;
  const BasicSpan<Int> keys =
      BasicSpan<Int>{0, s_kv} &
      BasicSpan<Int>{left ? diagonal + 1 - left : 0, right ? diagonal + right : s_kv};
  if (!args.key_range.data) return keys;
  const kw_array& ranges = args.key_range;
  const int64_t row = RowOffset(ranges, batch, 0, query);
  const int64_t first = EntryOf(ranges, row), end = EntryOf(ranges, row + ranges.column_stride);
  return keys & BasicSpan<Int>{Int(Min(Max(first, 0), s_kv)), Int(Min(Max(end, 0), s_kv))};
}

// What several queries see of some keys: those that any of them does, with the gaps between, and
// those that all do. A tile is skipped if `some` is empty, and needs no mask if `all` holds `some`.
template <class Int>
struct BasicSight {
  BasicSpan<Int> some, all;

  KW_ANYWHERE bool NeedsMask() const { return !all.Holds(some); }
  // That of both groups of queries together.
  KW_ANYWHERE BasicSight operator+(BasicSight other) const {
    return {some | other.some, all & other.all};
  }
};
using Sight = BasicSight<int64_t>;

inline Sight SightOf(const Span* queries, int64_t count, Span keys) {
  Sight sight = {{0, 0}, keys};
  for (int64_t query = 0; query < count; ++query) {
    sight = sight + Sight{queries[query] & keys, queries[query]};
  }
  return sight;
}

// Calls body(block) for each key block that a query's row of sabi lists and that `keys` touch.
// Without sabi, that is every block of `block_kv` keys that they touch.
template <class Body>
void ForEachListedBlock(const kw_attention_forward_args& args, int64_t batch, int64_t head,
                        int64_t query, Span keys, int64_t block_kv, const Body& body) {
  if (keys.empty()) return;
  const int64_t first = keys.first / block_kv, end = CeilDiv(keys.end, block_kv);
  if (!args.sabi.data) {
    for (int64_t block = first; block < end; ++block) body(block);
    return;
  }
  const int64_t row = RowOffset(args.sabi, batch, head, query / args.block_q);
  for (int64_t column = 0; column < args.sabi_width; ++column) {
    const int64_t block = EntryOf(args.sabi, row + column * args.sabi.column_stride);
    if (block < 0 || block >= end) break;  // Both kinds of padding end here.
    if (block >= first) body(block);
  }
}

}  // namespace kw
