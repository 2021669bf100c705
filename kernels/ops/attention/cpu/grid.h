// How the attention kernels cut up a call, and what they all do to a tile.
#pragma once

#include "kernels/ops/attention/cpu/kernels.h"
#include "kernels/ops/attention/sight.h"
#include "kernels/runtime/views.h"

namespace kw::cpu {

// Some queries of one query block of one head.
struct QueryTile {
  int64_t batch, head;
  Span queries;
};

// Queries in tiles and keys in chunks, neither of which crosses a block of sabi. A group is a head
// of K and V with its heads of Q, and groups are numbered through the whole batch.
class Grid {
 public:
  Grid(const Attention::Args& args, int64_t most_queries, int64_t most_keys);

  // Of so many products for each pair of a query and a key, as if every key were in sight.
  double Operations(int64_t least_queries, int products) const;

  Span KeysOf(int64_t chunk) const;
  QueryTile TileOf(int64_t group, int64_t index) const;
  kw_matrix HeadOfGroup(const kw_tensor& tensor, int64_t group) const {
    return HeadOf(tensor, args.dtype, group / args.kv_heads, group % args.kv_heads);
  }
  kw_matrix RowsOf(const kw_tensor& tensor, const QueryTile& tile) const {
    return From(HeadOf(tensor, args.dtype, tile.batch, tile.head), tile.queries.first, 0);
  }
  // Where the tile starts in an array like lse.
  int64_t IndexOf(const QueryTile& tile) const {
    return (tile.batch * args.heads + tile.head) * args.s_q + tile.queries.first;
  }

  // Fills in the keys that each query of the tile sees.
  Sight Look(const QueryTile& tile, Span* spans) const;

  // Calls body(chunk), in order, for each chunk that the tile's row of sabi lists and `keys` touch.
  template <class Body>
  void ForEachChunk(const QueryTile& tile, Span keys, const Body& body) const {
    ForEachListedBlock(args, tile.batch, tile.head, tile.queries.first, keys, block_kv_,
                       [&](int64_t block) {
                         for (int64_t i = 0; i < chunks_per_block_; ++i) {
                           const int64_t chunk = block * chunks_per_block_ + i;
                           if (!(KeysOf(chunk) & keys).empty()) body(chunk);
                         }
                       });
  }

  // Calls body(first key, its rows of k or v, their count) for the part of `keys` in each page.
  template <class Body>
  void ForEachPage(const kw_tensor& tensor, int64_t group, Span keys, const Body& body) const {
    if (!args.page_table.data) {
      return body(keys.first, From(HeadOfGroup(tensor, group), keys.first, 0), keys.size());
    }
    // Copies, which the compiler knows that `body` does not change.
    const kw_array table = args.page_table;
    const kw_matrix head = HeadOf(tensor, args.dtype, 0, group % args.kv_heads);
    const int64_t size = args.page_size, page_stride = tensor.batch_stride;
    int64_t entry =
        RowOffset(table, group / args.kv_heads, 0, 0) + keys.first / size * table.column_stride;
    for (int64_t key = keys.first, slot = key % size; key < keys.end;
         key += size - slot, slot = 0) {
      body(key, Shifted(head, EntryOf(table, entry) * page_stride + slot * head.row_stride),
           Min(size - slot, keys.end - key));
      entry += table.column_stride;
    }
  }

  // Sets seen[key] to whether any query of the group sees it. `spans` is room for one tile.
  void MarkSeen(int64_t group, uint8_t* seen, Span* spans) const;

  const Attention::Args& args;
  const int64_t groups, heads_per_group;
  int64_t tile_queries, tiles_per_group;
  int64_t chunk_keys, chunks;

 private:
  int64_t block_q_, block_kv_, tiles_per_block_, tiles_per_head_, chunks_per_block_;
};

// Pads each row with zeros, up to the next row of `to`. Unseen rows are not read and become zeros
// too, as a weight of 0 does not hide a NaN.
void CopyRows(const kw_matrix& rows, int64_t count, int64_t size, const uint8_t* seen,
              const kw_matrix& to);
// `rows`, or if any is unseen, such a copy in `room`.
kw_matrix Cleaned(const kw_matrix& rows, int64_t count, int64_t size, const uint8_t* seen,
                  void* room);

// Calls body(row) for each row that holds an infinity or a NaN.
template <class Body>
void ForEachRowNotFinite(const AttentionTools& tools, const kw_matrix& rows, int64_t count,
                         int64_t size, const Body& body) {
  if (tools.leaves.is_finite(rows, count, size)) return;
  for (int64_t row = 0; row < count; ++row) {
    if (!tools.leaves.is_finite(From(rows, row, 0), 1, size)) body(row);
  }
}

// The mask of the block that the tile and the key lie in, from there on. With none, it has no data.
kw_matrix MaskOf(const Attention::Args& args, const QueryTile& tile, int64_t key);

// What some queries see of a chunk.
struct ChunkSight {
  Span keys;                       // Those that any of them sees, from a step of the packed chunk.
  const Span* spans = nullptr;     // Of each query, unless they all hold `keys`.
  const uint32_t* bits = nullptr;  // Of the block's mask: for each 32 keys, a word for each query.
  int64_t skipped = 0;             // The bit of the first of `keys`.

  ChunkSight From(int64_t query) const {
    return {keys, spans ? spans + query : nullptr, bits ? bits + query : nullptr, skipped};
  }
};

// Applies the softcap, the bias and the mask to a tile of scores. One for each thread.
class Scorer {
 public:
  Scorer(const Attention::Args& args, const AttentionTools& tools, int64_t queries, int64_t keys,
         Arena& arena);

  // `spans` has what each query of the tile sees. The result is valid until the next call.
  ChunkSight Look(const QueryTile& tile, const Sight& of_tile, const Span* spans, Span chunk) const;

  // For a row for each key.
  void FinishColumns(const Scores& scores, const QueryTile& tile, const ChunkSight& sight,
                     float* slopes = nullptr) const;
  // For a row for each query. It leaves out what the queries' spans hide.
  void FinishRows(const Scores& scores, const QueryTile& tile, Span keys) const;

 private:
  void AddBias(const Scores& scores, const kw_matrix& bias, int64_t columns) const;
  kw_matrix BiasOf(const QueryTile& tile, Span keys) const {
    return From(HeadOf(args_.bias, tile.batch, tile.head), tile.queries.first, keys.first);
  }

  const Attention::Args& args_;
  const AttentionTools& tools_;
  const int64_t queries_;
  float* const bias_;
  int32_t *const first_, *const end_;
  uint32_t* const bits_;
};

// Writes panels that hold a column for each query as the rows of `to`, times `scale`. `room` is
// for one panel.
void StoreTransposed(const AttentionTools& tools, const float* panels, int64_t queries,
                     int64_t size, float scale, const kw_matrix& to, float* room);

}  // namespace kw::cpu
