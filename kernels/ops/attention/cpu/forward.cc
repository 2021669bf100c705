#include <algorithm>
#include <cfloat>
#include <numeric>
#include <vector>

#include "kernels/ops/attention/cpu/lone_query.h"

namespace kw::cpu {
namespace {

// Small groups are packed several at a time, so that every thread has work.
constexpr int64_t kPackedBytesPerThread = 2 << 20;
// With so many groups for each thread, a thread packs and uses whole groups by itself.
constexpr int64_t kGroupsToWorkAlone = 8;

// K and V of one group. A chunk has the rows of K, and then those of V^T.
struct PackedGroup {
  PackedGroup(const Grid& grid, const Steps& steps, Arena& arena)
      : ldk(steps.StepsIn(grid.args.head_size)),
        ldv(steps.StepsIn(grid.chunk_keys)),
        words_of_k(grid.chunk_keys * ldk),
        words(words_of_k + grid.args.v_head_size * ldv),
        data(arena.Take<Word>(grid.chunks, words)),
        seen(arena.Take<uint8_t>(grid.args.s_kv)) {}

  Word* K(int64_t chunk) const { return data + chunk * words; }
  Word* V(int64_t chunk) const { return K(chunk) + words_of_k; }

  const int64_t ldk, ldv, words_of_k, words;
  Word* const data;
  uint8_t* const seen;
};

// One thread's part of a call.
class Worker {
 public:
  Worker(const Grid& grid, const AttentionTools& tools, Arena& arena)
      : grid_(grid),
        args_(grid.args),
        tools_(tools),
        steps_(tools.steps),
        width_(tools.tile.columns),
        padded_(RoundUp(grid.tile_queries, width_)),
        scorer_(args_, tools, width_, grid.chunk_keys, arena),
        q_(arena.Take<Word>(steps_.StepsIn(args_.head_size), padded_)),
        output_(arena.Take<float>(args_.v_head_size, padded_)),
        scores_(arena.Take<float>(grid.chunk_keys, width_)),
        maximum_(arena.Take<float>(padded_)),
        sum_(arena.Take<float>(padded_)),
        room_(arena.Take<float>(Max(grid.chunk_keys, width_),
                                Max(args_.head_size, args_.v_head_size))),
        spans_(arena.Take<Span>(grid.tile_queries)),
        chunks_(arena.Take<int64_t>(grid.chunks)) {}

  void MarkSeen(int64_t group, const PackedGroup& packed) const {
    grid_.MarkSeen(group, packed.seen, spans_);
  }

  void Pack(int64_t group, int64_t chunk, const PackedGroup& packed) const {
    const Span keys = grid_.KeysOf(chunk);
    Span used = keys;  // The pages of the others may not exist.
    while (!used.empty() && !packed.seen[used.first]) ++used.first;
    while (!used.empty() && !packed.seen[used.end - 1]) --used.end;
    if (used.empty()) return;
    const auto rows_of = [&](const kw_tensor& tensor, int64_t size) {
      kw_matrix whole = {room_, args_.dtype, size, 1};
      if (used.size() < keys.size())
        std::memset(room_, 0, keys.size() * size * SizeOf(args_.dtype));
      grid_.ForEachPage(
          tensor, group, used, [&](int64_t key, const kw_matrix& rows, int64_t count) {
            if (count == keys.size()) {
              whole = Cleaned(rows, count, size, packed.seen + key, room_);
            } else {
              CopyRows(rows, count, size, packed.seen + key, From(whole, key - keys.first, 0));
            }
          });
      return whole;
    };
    steps_.pack_rows(rows_of(args_.k, args_.head_size), keys.size(), args_.head_size,
                     packed.K(chunk), packed.ldk, 0);
    steps_.pack_rows(Transposed(rows_of(args_.v, args_.v_head_size)), args_.v_head_size,
                     keys.size(), packed.V(chunk), packed.ldv, 0);
  }

  // How many products of a query with a chunk the tile takes, at most.
  int64_t Weigh(const QueryTile& tile) const {
    int64_t chunks = 0;
    grid_.ForEachChunk(tile, grid_.Look(tile, spans_).some, [&](int64_t) { ++chunks; });
    return chunks * tile.queries.size();
  }

  void Attend(const QueryTile& tile, const PackedGroup& packed) const {
    const int64_t queries = tile.queries.size(), padded = RoundUp(queries, width_);
    const int64_t size = args_.v_head_size;
    const Sight sight = grid_.Look(tile, spans_);
    int64_t count = 0;
    grid_.ForEachChunk(tile, sight.some, [&](int64_t chunk) { chunks_[count++] = chunk; });

    if (count) {
      steps_.pack_panels(Transposed(grid_.RowsOf(args_.q, tile)), args_.head_size, queries, q_,
                         width_, 0);
    }
    std::fill_n(output_, size * padded, 0.0f);
    std::fill_n(maximum_, padded, -FLT_MAX);  // Finite, so that a masked score minus it is no NaN.
    std::fill_n(sum_, padded, 0.0f);
    for (int64_t index = 0; index < count; ++index) {
      auto* ahead = reinterpret_cast<const char*>(packed.K(chunks_[Min(index + 1, count - 1)]));
      for (int64_t query = 0; query < queries; query += width_) {
        ahead = Update(tile, query, sight, packed, chunks_[index], ahead);
      }
    }

    for (int64_t query = 0; query < queries; query += width_) {
      const int64_t lanes = RoundUp(Min(width_, queries - query), tools_.isa.lanes);
      tools_.leaves.normalise({output_ + query * size, size, lanes, width_}, sum_ + query);
    }
    StoreTransposed(tools_, output_, queries, size, 1, grid_.RowsOf(args_.out, tile), room_);
    MendOutput(grid_, tools_, tile);
    for (int64_t query = 0; args_.lse && query < queries; ++query) {
      args_.lse[grid_.IndexOf(tile) + query] = maximum_[query] + std::log(sum_[query]);
    }
  }

 private:
  // Folds one chunk of keys into the state of the panel of queries that starts at `query`.
  const char* Update(QueryTile tile, int64_t query, const Sight& of_tile, const PackedGroup& packed,
                     int64_t chunk, const char* ahead) const {
    tile.queries =
        tile.queries & Span{tile.queries.first + query, tile.queries.first + query + width_};
    const int64_t queries = tile.queries.size(), size = args_.v_head_size;
    const ChunkSight sight = scorer_.Look(tile, of_tile, spans_ + query, grid_.KeysOf(chunk));
    const int64_t skipped = sight.skipped, keys = sight.keys.size();
    if (!keys) return ahead;

    const Scores scores = {scores_, keys, RoundUp(queries, tools_.isa.lanes), width_};
    float* const output = output_ + query * size;
    ahead = MultiplyPanels(tools_.tile,
                           {packed.ldk, packed.K(chunk) + skipped * packed.ldk, packed.ldk,
                            q_ + query * packed.ldk, scores_, width_, args_.scale, 0, ahead},
                           keys, queries);
    scorer_.FinishColumns(scores, tile, sight);
    tools_.leaves.softmax(
        {scores, {output, size, scores.width, width_}, maximum_ + query, sum_ + query});
    return MultiplyPanels(tools_.tile,
                          {steps_.StepsIn(keys), packed.V(chunk) + steps_.StepsIn(skipped),
                           packed.ldv, scores_, output, width_, 1, 1, ahead},
                          size, queries);
  }

  const Grid& grid_;
  const Attention::Args& args_;
  const AttentionTools& tools_;
  const Steps& steps_;
  const int64_t width_, padded_;
  const Scorer scorer_;
  Word* const q_;
  float *const output_, *const scores_, *const maximum_, *const sum_, *const room_;
  Span* const spans_;
  int64_t* const chunks_;
};

class Call {
 public:
  Call(const Attention::Args& args, const AttentionTools& tools, const kw_launch& launch,
       Arena& arena)
      : grid_(args, tools.queries, tools.keys),
        tools_(tools),
        team_(launch, grid_.Operations(16, 2)),
        alone_(team_.threads() == 1 || grid_.groups >= kGroupsToWorkAlone * team_.threads()) {
    const int threads = team_.threads();
    const int64_t bytes = Max(4 * args.s_kv * (args.head_size + args.v_head_size), 1);
    together_ = alone_ ? threads
                       : Min(grid_.groups, Max(threads * kPackedBytesPerThread / bytes,
                                               CeilDiv(threads, grid_.tiles_per_group)));
    groups_ =
        arena.TakeShares(together_, [&](Arena& one) { PackedGroup(grid_, tools.steps, one); });
    workers_ = arena.TakeShares(threads, [&](Arena& one) { Worker(grid_, tools, one); });
  }

  void Run() const {
    if (alone_) return team_.For(grid_.groups, [&](int64_t group, int id) { RunAlone(group, id); });
    for (int64_t first = 0; first < grid_.groups; first += together_) {
      RunTogether(first, Min(together_, grid_.groups - first));
    }
  }

 private:
  Worker WorkerAt(int id) const {
    Arena arena = workers_[id];
    return {grid_, tools_, arena};
  }
  PackedGroup PackedAt(int64_t slot) const {
    Arena arena = groups_[slot];
    return {grid_, tools_.steps, arena};
  }

  void RunAlone(int64_t group, int id) const {
    const Worker worker = WorkerAt(id);
    const PackedGroup packed = PackedAt(id);
    worker.MarkSeen(group, packed);
    for (int64_t chunk = 0; chunk < grid_.chunks; ++chunk) worker.Pack(group, chunk, packed);
    for (int64_t index = 0; index < grid_.tiles_per_group; ++index) {
      worker.Attend(grid_.TileOf(group, index), packed);
    }
  }

  void RunTogether(int64_t first, int64_t count) const {
    const int64_t tiles = grid_.tiles_per_group;
    const auto tile_of = [&](int64_t task) {
      return grid_.TileOf(first + task / tiles, task % tiles);
    };
    std::vector<int64_t> weights(count * tiles), order(count * tiles);
    team_.For(count + count * tiles, [&](int64_t task, int id) {
      if (task < count) return WorkerAt(id).MarkSeen(first + task, PackedAt(task));
      weights[task - count] = WorkerAt(id).Weigh(tile_of(task - count));
    });
    team_.For(count * grid_.chunks, [&](int64_t task, int id) {
      const int64_t slot = task / grid_.chunks;
      WorkerAt(id).Pack(first + slot, task % grid_.chunks, PackedAt(slot));
    });
    // Framed and causal rows differ greatly in weight; started last, a heavy one would idle the
    // rest.
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return weights[a] > weights[b]; });
    team_.For(order.size(), [&](int64_t task, int id) {
      WorkerAt(id).Attend(tile_of(order[task]), PackedAt(order[task] / tiles));
    });
  }

  const Grid grid_;
  const AttentionTools& tools_;
  const Team team_;
  const bool alone_;
  int64_t together_;
  Arena::Shares groups_, workers_;
};

}  // namespace

void ForwardAttention::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const Call call(args, tools_, launch, arena);
  if (arena.counting()) return;
  Attention::CheckContents(args);
  call.Run();
}

}  // namespace kw::cpu
