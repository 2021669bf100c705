// A gradient of Q is summed over chunks in order, and those of K and V over query tiles in order.
// One sweep makes all three. Where there are too few groups to go round, one sweep by tiles and
// another by chunks make the same sums in the same order, so the threads change no bit. The sweeps
// leave out the queries that tiles would get wrong, which are then added one by one.
#include <algorithm>

#include "kernels/ops/attention/cpu/lone_query.h"

namespace kw::cpu {
namespace {

using Args = AttentionBackward::Args;

// Two sweeps compute the scores and the weights' gradients twice.
constexpr int kProductsInOneSweep = 5, kProductsInTwo = 7;
// Up to here, the rounding of an LSE changes a weight by less than 1 in 30,000.
constexpr float kLargestLse = 1024;

// One group's operands, and the sums of its gradients. A chunk has the rows of K, V and K^T.
struct PackedGroup {
  PackedGroup(const Grid& grid, const AttentionTools& tools, Arena& arena)
      : ldk(tools.steps.StepsIn(grid.args.head_size)),
        ldv(tools.steps.StepsIn(grid.args.v_head_size)),
        ldt(tools.steps.StepsIn(grid.chunk_keys)),
        keys(grid.chunk_keys),
        words(keys * (ldk + ldv) + grid.args.head_size * ldt),
        ld_dk(RoundUp(grid.args.head_size, tools.isa.lanes)),
        ld_dv(RoundUp(grid.args.v_head_size, tools.isa.lanes)),
        data(arena.Take<Word>(grid.chunks, words)),
        d_k(arena.Take<float>(grid.args.s_kv, ld_dk)),
        d_v(arena.Take<float>(grid.args.s_kv, ld_dv)),
        seen(arena.Take<uint8_t>(grid.args.s_kv)),
        left_out(arena.Take<uint8_t>(grid.tiles_per_group, grid.tile_queries)) {}

  Word* K(int64_t chunk) const { return data + chunk * words; }
  Word* V(int64_t chunk) const { return K(chunk) + keys * ldk; }
  Word* KTransposed(int64_t chunk) const { return V(chunk) + keys * ldv; }

  const int64_t ldk, ldv, ldt, keys, words, ld_dk, ld_dv;
  Word* const data;
  float *const d_k, *const d_v;
  uint8_t *const seen, *const left_out;
};

// What a sweep makes. Of K and V, it takes the chunks whose number is `slice` modulo `slices`.
struct Sweep {
  bool of_q, of_k_and_v;
  int64_t slice = 0, slices = 1;
};

class Worker {
 public:
  Worker(const Args& args, const Grid& grid, const AttentionTools& tools, Arena& arena)
      : args_(args),
        grid_(grid),
        tools_(tools),
        steps_(tools.steps),
        d_(args.head_size),
        dv_(args.v_head_size),
        width_(tools.tile.columns),
        padded_(RoundUp(grid.tile_queries, width_)),
        ld_(Staggered(steps_.StepsIn(padded_))),
        scorer_(args, tools, padded_, grid.chunk_keys, arena),
        q_transposed_(arena.Take<Word>(steps_.StepsIn(d_), padded_)),
        d_out_transposed_(arena.Take<Word>(steps_.StepsIn(dv_), padded_)),
        q_(arena.Take<Word>(steps_.StepsIn(padded_), RoundUp(d_, width_))),
        d_out_(arena.Take<Word>(steps_.StepsIn(padded_), RoundUp(dv_, width_))),
        weight_rows_(arena.Take<Word>(grid.chunk_keys, ld_)),
        gradient_rows_(arena.Take<Word>(grid.chunk_keys, ld_)),
        d_q_(arena.Take<float>(d_, padded_)),
        scores_(arena.Take<float>(grid.chunk_keys, width_)),
        gradients_(arena.Take<float>(grid.chunk_keys, width_)),
        slopes_(args.softcap ? arena.Take<float>(grid.chunk_keys, width_) : nullptr),
        lse_(arena.Take<float>(padded_)),
        delta_(arena.Take<float>(padded_)),
        room_(arena.Take<float>(Max(grid.chunk_keys, padded_), Max(d_, dv_))),
        tiled_(arena.Take<uint8_t>(grid.tile_queries)),
        spans_(arena.Take<Span>(grid.tile_queries)),
        chunks_(arena.Take<int64_t>(grid.chunks)) {}

  void MarkSeen(int64_t group, const PackedGroup& packed) const {
    grid_.MarkSeen(group, packed.seen, spans_);
  }

  void Pack(int64_t group, int64_t chunk, const PackedGroup& packed) const {
    const Span keys = grid_.KeysOf(chunk);
    uint8_t* const seen = packed.seen + keys.first;
    std::fill_n(packed.d_k + keys.first * packed.ld_dk, keys.size() * packed.ld_dk, 0.0f);
    std::fill_n(packed.d_v + keys.first * packed.ld_dv, keys.size() * packed.ld_dv, 0.0f);
    if (!std::memchr(seen, 1, keys.size())) return;
    const kw_matrix k = From(grid_.HeadOfGroup(args_.k, group), keys.first, 0);
    const kw_matrix v = From(grid_.HeadOfGroup(args_.v, group), keys.first, 0);
    steps_.pack_rows(k, keys.size(), d_, packed.K(chunk), packed.ldk, 0);
    steps_.pack_rows(v, keys.size(), dv_, packed.V(chunk), packed.ldv, 0);
    // A query that gives such a key any weight is left out. It must not reach the others.
    ForEachRowNotFinite(tools_, k, keys.size(), d_, [&](int64_t key) { seen[key] = 0; });
    steps_.pack_rows(Transposed(Cleaned(k, keys.size(), d_, seen, room_)), d_, keys.size(),
                     packed.KTransposed(chunk), packed.ldt, 0);
  }

  void Unpack(int64_t group, int64_t chunk, const PackedGroup& packed) const {
    const Span keys = grid_.KeysOf(chunk);
    tools_.isa.store(packed.d_k + keys.first * packed.ld_dk, packed.ld_dk, keys.size(), d_,
                     args_.scale, 0, From(grid_.HeadOfGroup(args_.d_k, group), keys.first, 0));
    tools_.isa.store(packed.d_v + keys.first * packed.ld_dv, packed.ld_dv, keys.size(), dv_, 1, 0,
                     From(grid_.HeadOfGroup(args_.d_v, group), keys.first, 0));
  }

  void Differentiate(int64_t group, int64_t number, const PackedGroup& packed,
                     const Sweep& sweep) const {
    const QueryTile tile = grid_.TileOf(group, number);
    const int64_t queries = tile.queries.size();
    const Sight sight = grid_.Look(tile, spans_);
    int64_t count = 0;
    grid_.ForEachChunk(tile, sight.some, [&](int64_t chunk) {
      if (chunk % sweep.slices == sweep.slice) chunks_[count++] = chunk;
    });
    if (count) Prepare(tile, sweep);
    if (sweep.of_q) std::fill_n(d_q_, d_ * RoundUp(queries, width_), 0.0f);
    for (int64_t index = 0; index < count; ++index) {
      Update(tile, sight, packed, chunks_[index], chunks_[Min(index + 1, count - 1)], sweep);
    }
    if (!sweep.of_q) return;
    StoreTransposed(tools_, d_q_, queries, d_, args_.scale, grid_.RowsOf(args_.d_q, tile), room_);
    for (int64_t query = 0; query < queries; ++query) {
      packed.left_out[number * grid_.tile_queries + query] =
          count && !tiled_[query] && args_.lse[grid_.IndexOf(tile) + query] != -INFINITY;
    }
  }

  void AddLeftOut(int64_t group, const PackedGroup& packed) const {
    for (int64_t number = 0; number < grid_.tiles_per_group; ++number) {
      const QueryTile tile = grid_.TileOf(group, number);
      for (int64_t query = 0; query < tile.queries.size(); ++query) {
        if (!packed.left_out[number * grid_.tile_queries + query]) continue;
        LoneQuery(grid_, tools_, tile, query)
            .Differentiate(args_, {packed.d_k, KW_FP32, packed.ld_dk, 1},
                           {packed.d_v, KW_FP32, packed.ld_dv, 1});
      }
    }
  }

 private:
  void Prepare(const QueryTile& tile, const Sweep& sweep) const {
    const int64_t queries = tile.queries.size();
    const kw_matrix q = grid_.RowsOf(args_.q, tile), d_out = grid_.RowsOf(args_.d_out, tile);
    steps_.pack_panels(Transposed(q), d_, queries, q_transposed_, width_, 0);
    steps_.pack_panels(Transposed(d_out), dv_, queries, d_out_transposed_, width_, 0);
    std::fill_n(lse_, padded_, INFINITY);
    std::fill_n(delta_, padded_, 0.0f);
    std::fill_n(tiled_, queries, 1);
    ForEachRowNotFinite(tools_, q, queries, d_, [&](int64_t query) { tiled_[query] = 0; });
    const kw_matrix out = grid_.RowsOf(args_.out, tile);
    for (int64_t query = 0, index = grid_.IndexOf(tile); query < queries; ++query, ++index) {
      tools_.isa.Load(From(out, query, 0), 1, dv_, room_, 0);
      tools_.isa.Load(From(d_out, query, 0), 1, dv_, room_ + dv_, 0);
      const float delta =
          tools_.leaves.dot(room_, room_ + dv_, dv_) - (args_.d_lse ? args_.d_lse[index] : 0);
      tiled_[query] &= std::abs(args_.lse[index]) <= kLargestLse && std::isfinite(delta);
      if (tiled_[query]) lse_[query] = args_.lse[index], delta_[query] = delta;
    }
    if (!sweep.of_k_and_v) return;
    steps_.pack_panels(Cleaned(q, queries, d_, tiled_, room_), queries, d_, q_, width_, 0);
    steps_.pack_panels(Cleaned(d_out, queries, dv_, tiled_, room_), queries, dv_, d_out_, width_,
                       0);
  }

  void Update(const QueryTile& tile, const Sight& of_tile, const PackedGroup& packed, int64_t chunk,
              int64_t next, const Sweep& sweep) const {
    const int64_t queries = tile.queries.size();
    const ChunkSight sight = scorer_.Look(tile, of_tile, spans_, grid_.KeysOf(chunk));
    const int64_t skipped = sight.skipped, keys = sight.keys.size();
    if (!keys) return;
    const auto multiply = [&](const PanelArgs& args, int64_t rows, int64_t columns) {
      return MultiplyPanels(tools_.tile, args, rows, columns);
    };
    const auto as_bytes = [](const float* data) { return reinterpret_cast<const char*>(data); };
    float* const d_k = packed.d_k + sight.keys.first * packed.ld_dk;
    float* const d_v = packed.d_v + sight.keys.first * packed.ld_dv;

    const char *ahead = as_bytes(packed.K(next)), *of_k = as_bytes(d_k), *of_v = as_bytes(d_v);
    for (int64_t query = 0; query < queries; query += width_) {
      const int64_t first = tile.queries.first + query, count = Min(width_, queries - query);
      const Scores scores = {scores_, keys, RoundUp(count, tools_.isa.lanes), width_};
      of_k = multiply({packed.ldk, packed.K(chunk) + skipped * packed.ldk, packed.ldk,
                       q_transposed_ + query * packed.ldk, scores_, width_, args_.scale, 0, of_k},
                      keys, count);
      scorer_.FinishColumns(scores, {tile.batch, tile.head, {first, first + count}},
                            sight.From(query), slopes_);
      of_v = multiply({packed.ldv, packed.V(chunk) + skipped * packed.ldv, packed.ldv,
                       d_out_transposed_ + query * packed.ldv, gradients_, width_, 1, 0, of_v},
                      keys, count);
      const int64_t step = steps_.StepsIn(query);
      tools_.leaves.gradient({scores, gradients_, slopes_, lse_ + query, delta_ + query,
                              weight_rows_ + step, gradient_rows_ + step, ld_});
      if (!sweep.of_q) continue;
      ahead = multiply({steps_.StepsIn(keys), packed.KTransposed(chunk) + steps_.StepsIn(skipped),
                        packed.ldt, gradients_, d_q_ + query * d_, width_, 1, 1, ahead},
                       d_, count);
    }
    if (!sweep.of_k_and_v) return;
    const int64_t steps = steps_.StepsIn(queries);
    ahead = multiply({steps, weight_rows_, ld_, d_out_, d_v, packed.ld_dv, 1, 1, ahead}, keys, dv_);
    multiply({steps, gradient_rows_, ld_, q_, d_k, packed.ld_dk, 1, 1, ahead}, keys, d_);
  }

  const Args& args_;
  const Grid& grid_;
  const AttentionTools& tools_;
  const Steps& steps_;
  const int64_t d_, dv_, width_, padded_, ld_;
  const Scorer scorer_;
  Word *const q_transposed_, *const d_out_transposed_, *const q_, *const d_out_;
  Word *const weight_rows_, *const gradient_rows_;
  float *const d_q_, *const scores_, *const gradients_, *const slopes_;
  float *const lse_, *const delta_, *const room_;
  uint8_t* const tiled_;  // For each query, whether it is not left out.
  Span* const spans_;
  int64_t* const chunks_;
};

}  // namespace

void BackwardAttention::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const Grid grid(args, tools_.queries, tools_.keys);
  const Team team(launch, grid.Operations(16, kProductsInOneSweep));
  const int threads = team.threads();
  const bool alone =
      RoundUp(grid.groups, threads) * kProductsInOneSweep <= grid.groups * kProductsInTwo;
  const auto groups = arena.TakeShares(alone ? Min(threads, grid.groups) : 1,
                                       [&](Arena& one) { PackedGroup(grid, tools_, one); });
  const auto workers =
      arena.TakeShares(threads, [&](Arena& one) { Worker(args, grid, tools_, one); });
  if (arena.counting()) return;
  Attention::CheckContents(args);

  // `for_each(count, body)` calls body(task, worker) on the threads that this group has.
  const auto run = [&](int64_t group, int slot, const auto& for_each) {
    Arena own = groups[slot];
    const PackedGroup packed(grid, tools_, own);
    const int64_t tiles = grid.tiles_per_group, slices = alone ? 1 : Min(threads, grid.chunks);
    for_each(1, [&](int64_t, const Worker& worker) { worker.MarkSeen(group, packed); });
    for_each(grid.chunks, [&](int64_t i, const Worker& worker) { worker.Pack(group, i, packed); });
    for_each(alone ? 1 : slices + tiles, [&](int64_t task, const Worker& worker) {
      if (task >= slices) {
        // Backwards, as causal tiles grow heavier, and the lightest should come last.
        return worker.Differentiate(group, tiles - 1 - (task - slices), packed, {true, false});
      }
      for (int64_t index = 0; index < tiles; ++index) {
        worker.Differentiate(group, index, packed, {alone, true, task, slices});
      }
    });
    for_each(1, [&](int64_t, const Worker& worker) { worker.AddLeftOut(group, packed); });
    for_each(grid.chunks,
             [&](int64_t i, const Worker& worker) { worker.Unpack(group, i, packed); });
  };
  const auto worker_at = [&](int id) {
    Arena own = workers[id];
    return Worker(args, grid, tools_, own);
  };
  if (alone) {
    return team.For(grid.groups, [&](int64_t group, int id) {
      run(group, id, [worker = worker_at(id)](int64_t count, const auto& body) {
        for (int64_t task = 0; task < count; ++task) body(task, worker);
      });
    });
  }
  for (int64_t group = 0; group < grid.groups; ++group) {
    run(group, 0, [&](int64_t count, const auto& body) {
      team.For(count, [&](int64_t task, int id) { body(task, worker_at(id)); });
    });
  }
}

}  // namespace kw::cpu
