#include "kernels/ops/attention/cpu/grid.h"

#include <algorithm>

namespace kw::cpu {
namespace {

// Up to 32 booleans, the first in the lowest bit.
uint32_t BitsOf(const uint8_t* bytes, int64_t stride, int64_t count) {
  uint32_t bits = 0;
  int64_t done = 0;
  for (; stride == 1 && done + 8 <= count; done += 8) {
    constexpr uint64_t kLow = 0x7F7F7F7F7F7F7F7F;
    uint64_t eight;
    std::memcpy(&eight, bytes + done, sizeof eight);
    // The top bit of each byte that is not 0, and a product that moves them side by side.
    const uint64_t tops = (((eight & kLow) + kLow) | eight) & ~kLow;
    bits |= tops * 0x0002040810204081 >> 56 << done;
  }
  for (; done < count; ++done) bits |= uint32_t{bytes[done * stride] != 0} << done;
  return bits;
}

}  // namespace

Grid::Grid(const Attention::Args& args, int64_t most_queries, int64_t most_keys)
    : args(args),
      groups(args.batch * args.kv_heads),
      heads_per_group(args.heads / args.kv_heads),
      block_q_(args.sabi.data ? args.block_q : most_queries),
      block_kv_(args.sabi.data ? args.block_kv : most_keys) {
  tile_queries = Max(Min(Min(block_q_, most_queries), args.s_q), 1);
  tiles_per_block_ = CeilDiv(Max(Min(block_q_, args.s_q), 1), tile_queries);
  tiles_per_head_ =
      args.s_q / block_q_ * tiles_per_block_ + CeilDiv(args.s_q % block_q_, tile_queries);
  tiles_per_group = heads_per_group * tiles_per_head_;
  const int64_t keys = Max(Min(block_kv_, args.s_kv), 1);
  chunk_keys = EvenStep(keys, most_keys, 2);
  chunks_per_block_ = CeilDiv(keys, chunk_keys);
  chunks = args.s_kv / block_kv_ * chunks_per_block_ + CeilDiv(args.s_kv % block_kv_, chunk_keys);
}

double Grid::Operations(int64_t least_queries, int products) const {
  const double queries = Max(heads_per_group * args.s_q, least_queries);
  return products * queries * groups * args.s_kv * (args.head_size + args.v_head_size);
}

Span Grid::KeysOf(int64_t chunk) const {
  const int64_t start = chunk / chunks_per_block_ * block_kv_;
  const int64_t first = start + chunk % chunks_per_block_ * chunk_keys;
  return {first, Min(first + chunk_keys, Min(start + block_kv_, args.s_kv))};
}

QueryTile Grid::TileOf(int64_t group, int64_t index) const {
  const int64_t place = index % tiles_per_head_, start = place / tiles_per_block_ * block_q_;
  const int64_t first = start + place % tiles_per_block_ * tile_queries;
  return {group / args.kv_heads,
          group % args.kv_heads * heads_per_group + index / tiles_per_head_,
          {first, Min(first + tile_queries, Min(start + block_q_, args.s_q))}};
}

Sight Grid::Look(const QueryTile& tile, Span* spans) const {
  for (int64_t i = 0; i < tile.queries.size(); ++i) {
    spans[i] = KeysInSight(args, tile.batch, tile.queries.first + i);
  }
  return SightOf(spans, tile.queries.size(), {0, args.s_kv});
}

void Grid::MarkSeen(int64_t group, uint8_t* seen, Span* spans) const {
  std::fill_n(seen, args.s_kv, 0);
  const bool heads_differ = args.sabi.data && args.sabi.head_stride;
  for (int64_t index = 0; index < Min(tiles_per_group, heads_differ ? INT64_MAX : tiles_per_head_);
       ++index) {
    const QueryTile tile = TileOf(group, index);
    const auto mark = [&](Span run) {
      ForEachChunk(tile, run, [&](int64_t chunk) {
        const Span keys = KeysOf(chunk) & run;
        std::fill_n(seen + keys.first, keys.size(), 1);
      });
    };
    Look(tile, spans);
    Span run = {0, 0};
    for (const Span* next = spans; next < spans + tile.queries.size(); ++next) {
      if (!next->empty() && (next->first > run.end || next->end < run.first)) {
        mark(run);
        run = *next;
      }
      run = run | *next;
    }
    mark(run);
  }
}

void CopyRows(const kw_matrix& rows, int64_t count, int64_t size, const uint8_t* seen,
              const kw_matrix& to) {
  std::memset(to.data, 0, count * to.row_stride * SizeOf(rows.dtype));
  for (int64_t row = 0; row < count; ++row) {
    if (seen && !seen[row]) continue;
    std::memcpy(From(to, row, 0).data, From(rows, row, 0).data, size * SizeOf(rows.dtype));
  }
}

kw_matrix Cleaned(const kw_matrix& rows, int64_t count, int64_t size, const uint8_t* seen,
                  void* room) {
  if (!std::memchr(seen, 0, count)) return rows;
  const kw_matrix copy = {room, rows.dtype, size, 1};
  CopyRows(rows, count, size, seen, copy);
  return copy;
}

kw_matrix MaskOf(const Attention::Args& args, const QueryTile& tile, int64_t key) {
  if (!args.block_masks.data) return {};
  const kw_matrix list = HeadOf(args.sabi, tile.batch, tile.head);
  const int64_t row = tile.queries.first / args.block_q;
  const uint64_t block = key / args.block_kv;  // Without a sign, both kinds of padding come last.
  for (int64_t low = 0, high = args.sabi_width; low < high;) {
    const int64_t column = (low + high) / 2;
    if (const uint64_t listed = IntegerAt(list, row, column); listed != block) {
      listed < block ? low = column + 1 : high = column;
      continue;
    }
    const int64_t mask = IntegerAt(HeadOf(args.mask_index, tile.batch, tile.head), row, column);
    if (mask < 0) break;
    return From(HeadOf(args.block_masks, mask, 0), tile.queries.first % args.block_q,
                key % args.block_kv);
  }
  return {};
}

Scorer::Scorer(const Attention::Args& args, const AttentionTools& tools, int64_t queries,
               int64_t keys, Arena& arena)
    : args_(args),
      tools_(tools),
      queries_(RoundUp(queries, tools.isa.lanes)),
      bias_(arena.Take<float>(args.bias.data || args.block_masks.data ? queries_ : 0,
                              RoundUp(keys, tools.isa.lanes))),
      first_(arena.Take<int32_t>(queries_)),
      end_(arena.Take<int32_t>(queries_)),
      bits_(arena.Take<uint32_t>(CeilDiv(keys, 32), queries_)) {}

ChunkSight Scorer::Look(const QueryTile& tile, const Sight& of_tile, const Span* spans,
                        Span chunk) const {
  const int64_t queries = tile.queries.size();
  Sight sight = of_tile.all.Holds(chunk) ? Sight{chunk, chunk} : SightOf(spans, queries, chunk);
  if (sight.some.empty()) return {};
  const kw_matrix mask = MaskOf(args_, tile, chunk.first);
  if (mask.data) {
    Span shown = {0, 0};
    uint32_t* words = bits_;
    for (int64_t key = chunk.first; key < sight.some.end; key += 32, words += queries_) {
      const auto* bytes = static_cast<const uint8_t*>(From(mask, 0, key - chunk.first).data);
      const int64_t count = Min(32, chunk.end - key);
      uint32_t any = 0;
      for (int64_t query = 0; query < queries; ++query) {
        any |= words[query] = BitsOf(bytes + query * mask.row_stride, mask.column_stride, count);
      }
      std::fill(words + queries, words + queries_, 0);
      if (any) shown = shown | Span{key + __builtin_ctz(any), key + 32 - __builtin_clz(any)};
    }
    sight.some = sight.some & shown;
    if (sight.some.empty()) return {};
  }
  sight.some.first -= (sight.some.first - chunk.first) % 2;
  return {sight.some, sight.NeedsMask() ? spans : nullptr, mask.data ? bits_ : nullptr,
          sight.some.first - chunk.first};
}

void Scorer::AddBias(const Scores& scores, const kw_matrix& bias, int64_t columns) const {
  for (int64_t row = 0; row < scores.rows; ++row) {
    float* const values = bias_ + row * scores.width;
    std::fill(values + columns, values + scores.width, 0.0f);
    if (bias.dtype != KW_BOOL) continue;
    const auto* seen = static_cast<const uint8_t*>(bias.data) + row * bias.row_stride;
    constexpr float kOfSeen[] = {-INFINITY, 0};
    for (int64_t column = 0; column < columns; ++column) {
      values[column] = kOfSeen[seen[column * bias.column_stride] != 0];
    }
  }
  if (bias.dtype != KW_BOOL) tools_.isa.Load(bias, scores.rows, columns, bias_, scores.width);
  tools_.leaves.add_bias(scores, bias_, scores.width);
}

void Scorer::FinishColumns(const Scores& scores, const QueryTile& tile, const ChunkSight& sight,
                           float* slopes) const {
  const auto& [keys, spans, bits, skipped] = sight;
  const int64_t queries = tile.queries.size();
  if (args_.softcap) tools_.leaves.cap(scores, args_.softcap, slopes);
  if (args_.bias.data) AddBias(scores, Transposed(BiasOf(tile, keys)), queries);
  if (bits) tools_.leaves.hide(scores, bits, queries_, skipped);
  if (!spans) return;
  for (int64_t query = 0; query < scores.width; ++query) {
    const Span seen = query < queries ? spans[query] & keys : Span{};
    first_[query] = seen.empty() ? 0 : seen.first - keys.first;
    end_[query] = first_[query] + seen.size();
  }
  tools_.leaves.mask(scores, first_, end_);
}

void Scorer::FinishRows(const Scores& scores, const QueryTile& tile, Span keys) const {
  if (args_.softcap) tools_.leaves.cap(scores, args_.softcap, nullptr);
  if (args_.bias.data) AddBias(scores, BiasOf(tile, keys), keys.size());
  if (const kw_matrix mask = MaskOf(args_, tile, keys.first); mask.data) {
    AddBias(scores, mask, keys.size());
  }
}

void StoreTransposed(const AttentionTools& tools, const float* panels, int64_t queries,
                     int64_t size, float scale, const kw_matrix& to, float* room) {
  const int64_t width = tools.tile.columns;
  for (int64_t query = 0; query < queries; query += width) {
    const kw_matrix panel = {const_cast<float*>(panels) + query * size, KW_FP32, 1, width};
    const kw_matrix rows = From(to, query, 0);
    const int64_t count = Min(width, queries - query);
    if (to.dtype == KW_FP32 && scale == 1) {
      tools.isa.Load(panel, count, size, static_cast<float*>(rows.data), rows.row_stride);
    } else {
      tools.isa.Load(panel, RoundUp(count, tools.isa.lanes), size, room, size);
      tools.isa.store(room, size, count, size, scale, 0, rows);
    }
  }
}

}  // namespace kw::cpu
