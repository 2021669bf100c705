// Which keys a query sees. Every attention kernel asks here, so that all of them agree.
#ifndef KERNELS_ATTENTION_SIGHT_H_
#define KERNELS_ATTENTION_SIGHT_H_

#include "kernels/runtime/views.h"

namespace kw {

// Consecutive keys, or queries.
struct Span {
  int64_t first, end;

  int64_t size() const { return Max(end - first, 0); }
  bool empty() const { return end <= first; }
  bool Holds(Span other) const { return first <= other.first && other.end <= end; }
  Span operator&(Span other) const { return {Max(first, other.first), Min(end, other.end)}; }
  // The shortest span that holds both.
  Span operator|(Span other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {Min(first, other.first), Max(end, other.end)};
  }
};

// Query i lines up with key i plus this.
inline int64_t DiagonalOf(const kw_attention_forward_args& args) {
  return args.align == KW_BOTTOM_RIGHT ? args.s_kv - args.s_q : 0;
}

// The keys that causal, the window and key_range leave to a query.
inline Span KeysInSight(const kw_attention_forward_args& args, int64_t batch, int64_t query) {
  const int64_t diagonal = query + DiagonalOf(args);
  Span keys = {0, args.s_kv};
  if (args.window_left) keys.first = Max(0, diagonal + 1 - args.window_left);
  if (args.window_right) keys.end = Min(keys.end, diagonal + args.window_right);
  if (args.causal) keys.end = Min(keys.end, diagonal + 1);
  if (!args.key_range.data) return keys;
  const kw_matrix ranges = HeadOf(args.key_range, batch, 0);
  return keys & Span{IntegerAt(ranges, query, 0), IntegerAt(ranges, query, 1)};
}

// What several queries see of some keys: those that any of them does, with the gaps between, and
// those that all do. A tile is skipped if `some` is empty, and needs no mask if `all` holds `some`.
struct Sight {
  Span some, all;

  bool NeedsMask() const { return !all.Holds(some); }
};

inline Sight SightOf(const Span* queries, int64_t count, Span keys) {
  Sight sight = {{0, 0}, keys};
  for (int64_t query = 0; query < count; ++query) {
    sight.some = sight.some | (queries[query] & keys);
    sight.all = sight.all & queries[query];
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
  const kw_matrix row = From(HeadOf(args.sabi, batch, head), query / args.block_q, 0);
  for (int64_t column = 0; column < args.sabi_width; ++column) {
    const int64_t block = IntegerAt(row, 0, column);
    if (block < 0 || block >= end) break;  // Both kinds of padding end here.
    if (block >= first) body(block);
  }
}

}  // namespace kw

#endif  // KERNELS_ATTENTION_SIGHT_H_
