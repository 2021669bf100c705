#include <algorithm>
#include <cfloat>

#include "kernels/ops/attention/cpu/lone_query.h"

namespace kw::cpu {
namespace {

// A task's share of a cache. It does not depend on the threads, so neither do the bits.
constexpr int64_t kChunksPerSegment = 8;
// Reading a key from memory takes about as long as multiplying it by so many queries.
constexpr int64_t kQueriesPerRead = 24;

// What is known of one group: the chunks that it sees, and the softmax of each segment of them.
struct Group {
  Group(const Grid& grid, int64_t lanes, Arena& arena)
      : rows(grid.heads_per_group * grid.args.s_q),
        ld(RoundUp(grid.args.v_head_size, lanes)),
        lists(grid.args.sabi.data && grid.args.sabi.head_stride ? grid.heads_per_group : 1),
        segments(CeilDiv(grid.chunks, kChunksPerSegment)),
        count(arena.Take<int64_t>(1)),
        spans(arena.Take<Span>(grid.args.s_q)),
        sight(arena.Take<Sight>(1)),
        chunks(arena.Take<int64_t>(grid.chunks)),
        listed(arena.Take<uint8_t>(grid.chunks, lists)),
        softmaxes(arena.Take<RowSoftmax>(segments, rows)),
        outputs(arena.Take<float>(segments, rows, ld)) {}

  bool Lists(int64_t head, int64_t chunk) const {
    return lists == 1 || listed[chunk * lists + head];
  }

  const int64_t rows, ld, lists, segments;
  int64_t* const count;  // Of `chunks`.
  Span* const spans;
  Sight* const sight;
  int64_t* const chunks;
  uint8_t* const listed;
  RowSoftmax* const softmaxes;
  float* const outputs;
};

void FindChunks(const Grid& grid, int64_t index, const Group& group) {
  const Sight sight = *group.sight = grid.Look(grid.TileOf(index, 0), group.spans);
  std::fill_n(group.listed, grid.chunks * group.lists, 0);
  for (int64_t head = 0; head < group.lists; ++head) {
    grid.ForEachChunk(grid.TileOf(index, head), sight.some,
                      [&](int64_t chunk) { group.listed[chunk * group.lists + head] = 1; });
  }
  int64_t count = 0;
  for (int64_t chunk = 0; chunk < grid.chunks; ++chunk) {
    const uint8_t* const listed = group.listed + chunk * group.lists;
    if (std::find(listed, listed + group.lists, 1) == listed + group.lists) continue;
    if (SightOf(group.spans, grid.args.s_q, grid.KeysOf(chunk)).some.empty()) continue;
    group.chunks[count++] = chunk;
  }
  *group.count = count;
}

void Merge(const Grid& grid, const Isa& isa, int64_t index, const Group& group, float* total) {
  const Attention::Args& args = grid.args;
  const int64_t segments = CeilDiv(*group.count, kChunksPerSegment), size = args.v_head_size;
  for (int64_t row = 0; row < group.rows; ++row) {
    const RowSoftmax* const softmaxes = group.softmaxes + row;
    float maximum = -FLT_MAX, sum = 0;
    for (int64_t i = 0; i < segments; ++i) {
      maximum = std::max(maximum, softmaxes[i * group.rows].maximum);
    }
    std::fill_n(total, size, 0.0f);
    for (int64_t i = 0; i < segments; ++i) {
      const RowSoftmax& part = softmaxes[i * group.rows];
      if (part.sum == 0) continue;
      const float factor = part.maximum == maximum ? 1 : std::exp(part.maximum - maximum);
      sum += factor * part.sum;
      isa.store(group.outputs + (i * group.rows + row) * group.ld, 0, 1, size, factor, 1,
                {total, KW_FP32, 0, 1});
    }
    const QueryTile tile = grid.TileOf(index, row / args.s_q);
    isa.store(total, 0, 1, size, sum == 0 ? 0 : 1 / sum, 0,
              From(grid.RowsOf(args.out, tile), row % args.s_q, 0));
    if (args.lse) args.lse[grid.IndexOf(tile) + row % args.s_q] = maximum + std::log(sum);
  }
}

// One segment: all its scores, their softmax, and then all its values. Each chunk prefetches the
// next.
class Segment {
 public:
  Segment(const Grid& grid, const AttentionTools& tools, Arena& arena)
      : grid_(grid),
        args_(grid.args),
        tools_(tools),
        steps_(tools.steps),
        size_(RoundUp(Max(args_.head_size, tools.isa.lanes * ValuesPerStep(steps_.dtype)),
                      tools.isa.lanes)),
        v_size_(RoundUp(args_.v_head_size, tools.isa.lanes)),
        rows_(grid.heads_per_group * args_.s_q),
        slot_(RoundUp(grid.chunk_keys, 2 * tools.isa.lanes)),
        ldq_(steps_.StepsIn(size_)),
        // Scores are written in whole vectors, from wherever a page begins.
        lds_(Staggered(Min(grid.chunks, kChunksPerSegment) * slot_ + tools.isa.lanes)),
        scorer_(args_, tools, args_.s_q, grid.chunk_keys, arena),
        q_(arena.Take<Word>(rows_, ldq_)),
        scores_(arena.Take<float>(rows_, lds_)),
        room_(arena.Take<char>(grid.chunk_keys, Max(size_, v_size_), SizeOf(args_.dtype))),
        seen_(arena.Take<uint8_t>(grid.chunk_keys)) {}

  void Run(int64_t index, const Group& group, int64_t segment) const {
    const int64_t first = segment * kChunksPerSegment;
    const int64_t count = Min(kChunksPerSegment, *group.count - first);
    if (count <= 0) return;
    // One more, where there is one, tells what to prefetch at the end.
    Sight sights[kChunksPerSegment + 1];
    for (int64_t i = 0; i <= count; ++i) {
      const Span keys = grid_.KeysOf(group.chunks[Min(first + i, *group.count - 1)]);
      sights[i] = SightOf(group.spans, args_.s_q, keys);
    }
    const auto k = [&](int64_t i) { return Rows{args_.k, index, sights[i].some}; };
    const auto v = [&](int64_t i) { return Rows{args_.v, index, sights[i].some}; };
    std::fill_n(q_, rows_ * ldq_, 0.0f);
    for (int64_t head = 0; head < grid_.heads_per_group; ++head) {
      steps_.pack_rows(grid_.RowsOf(args_.q, grid_.TileOf(index, head)), args_.s_q, args_.head_size,
                       q_ + head * args_.s_q * ldq_, ldq_, 0);
    }

    for (int64_t i = 0; i < count; ++i) {
      Score(k(i), i + 1 < count ? k(i + 1) : v(0), scores_ + i * slot_);
      Finish(index, group, group.chunks[first + i], sights[i], scores_ + i * slot_);
    }
    for (int64_t row = 0; row < rows_; ++row) {
      group.softmaxes[segment * rows_ + row] =
          tools_.leaves.softmax_row(scores_ + row * lds_, count * slot_);
    }
    float* const output = group.outputs + segment * rows_ * group.ld;
    std::fill_n(output, rows_ * group.ld, 0.0f);
    for (int64_t i = 0; i < count; ++i) {
      Weigh(v(i), i + 1 < count ? v(i + 1) : k(count), group, group.chunks[first + i], sights[i],
            scores_ + steps_.StepsIn(i * slot_), output);
    }
  }

 private:
  struct Rows {
    const kw_tensor& tensor;
    int64_t group;
    Span keys;
  };

  // Calls body(the count of earlier rows, rows, their count, ahead) for each stretch that lies in
  // one page. `ahead` leads to the same part of `next`.
  template <class Body>
  void ForEachPage(const Rows& rows, const Rows& next, int64_t size, int64_t padded,
                   const uint8_t* seen, const Body& body) const {
    const Span keys = rows.keys;
    // Weights may come in pairs, which a stretch must not split.
    const bool is_copied = seen || padded != size || (keys.first | args_.page_size) % 2;
    for (int64_t key = keys.first, end; key < keys.end; key = end) {
      end = is_copied ? keys.end : Min(grid_.EndOfPage(key), keys.end);
      const int64_t first = key - keys.first;
      const kw_matrix now =
          grid_.Gathered(rows.tensor, rows.group, {key, end}, size, padded, seen, room_);
      const kw_matrix soon = grid_.RowsOfKeys(next.tensor, next.group,
                                              Min(next.keys.first + first, next.keys.end - 1));
      body(first, now, end - key, intptr_t(soon.data) - intptr_t(now.data));
    }
  }

  void Score(const Rows& k, const Rows& next, float* scores) const {
    ForEachPage(k, next, args_.head_size, size_, nullptr,
                [&](int64_t first, const kw_matrix& rows, int64_t count, int64_t ahead) {
                  tools_.leaves.score_rows(
                      {q_, ldq_, rows_, rows, count, size_, ahead, scores + first, lds_},
                      args_.scale);
                });
  }

  void Finish(int64_t index, const Group& group, int64_t chunk, const Sight& sight,
              float* scores) const {
    const Span keys = sight.some;
    const bool plain =
        !args_.softcap && !args_.bias.data && !args_.block_masks.data && group.lists == 1;
    if (plain && !sight.NeedsMask() && keys.size() == slot_) return;
    for (int64_t head = 0; head < grid_.heads_per_group; ++head, scores += args_.s_q * lds_) {
      scorer_.FinishRows({scores, args_.s_q, RoundUp(keys.size(), tools_.isa.lanes), lds_},
                         grid_.TileOf(index, head), keys);
      for (int64_t query = 0; query < args_.s_q; ++query) {
        Span seen = group.spans[query] & keys;
        if (seen.empty() || !group.Lists(head, chunk)) seen = {keys.first, keys.first};
        float* const row = scores + query * lds_;
        std::fill(row, row + (seen.first - keys.first), -INFINITY);
        std::fill(row + (seen.end - keys.first), row + slot_, -INFINITY);
      }
    }
  }

  void Weigh(const Rows& v, const Rows& next, const Group& group, int64_t chunk, const Sight& sight,
             const Word* weights, float* output) const {
    const Span keys = sight.some;
    if (sight.NeedsMask()) {
      std::fill_n(seen_, keys.size(), 0);
      for (int64_t query = 0; query < args_.s_q; ++query) {
        const Span seen = group.spans[query] & keys;
        if (!seen.empty()) std::fill_n(seen_ + (seen.first - keys.first), seen.size(), 1);
      }
    }
    const auto weigh = [&](int64_t first, const kw_matrix& rows, int64_t count, int64_t ahead) {
      // A head that does not list the chunk must not meet its values, which may be NaN.
      for (int64_t head = 0, end; head < grid_.heads_per_group; head = end + 1) {
        for (end = head; end < grid_.heads_per_group && group.Lists(end, chunk);) ++end;
        const int64_t row = head * args_.s_q;
        tools_.leaves.weigh_rows({weights + row * lds_ + steps_.StepsIn(first), lds_,
                                  (end - head) * args_.s_q, rows, count, v_size_, ahead,
                                  output + row * group.ld, group.ld});
      }
    };
    const bool has_gaps = sight.NeedsMask() && std::memchr(seen_, 0, keys.size());
    ForEachPage(v, next, args_.v_head_size, v_size_, has_gaps ? seen_ : nullptr, weigh);
  }

  const Grid& grid_;
  const Attention::Args& args_;
  const AttentionTools& tools_;
  const Steps& steps_;
  const int64_t size_, v_size_;  // Padded for the leaves.
  const int64_t rows_, slot_, ldq_, lds_;
  const Scorer scorer_;
  Word* const q_;
  float* const scores_;
  char* const room_;
  uint8_t* const seen_;
};

}  // namespace

const char* DecodeAttention::Refusal(const Args& args) const {
  return args.s_q <= tools_.queries ? nullptr : "it takes no more queries than its cache tile has";
}

int DecodeAttention::Fitness(const Args&) const { return instance_.Rank() + 5; }

void DecodeAttention::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const Grid grid(args, tools_.queries, tools_.keys);
  const Team team(launch, grid.Operations(kQueriesPerRead, 2));
  const int lanes = tools_.isa.lanes;
  const auto groups = arena.TakeShares(grid.groups, [&](Arena& one) { Group(grid, lanes, one); });
  const auto rooms =
      arena.TakeShares(team.threads(), [&](Arena& one) { Segment(grid, tools_, one); });
  float* const total = arena.Take<float>(args.v_head_size);
  if (arena.counting()) return;
  Attention::CheckContents(args);

  const auto group_at = [&](int64_t index) {
    Arena own = groups[index];
    return Group(grid, lanes, own);
  };
  int64_t segments = 0;
  for (int64_t index = 0; index < grid.groups; ++index) {
    const Group group = group_at(index);
    FindChunks(grid, index, group);
    segments = Max(segments, CeilDiv(*group.count, kChunksPerSegment));
  }
  team.For(grid.groups * segments, [&](int64_t task, int worker) {
    Arena own = rooms[worker];
    Segment(grid, tools_, own).Run(task / segments, group_at(task / segments), task % segments);
  });
  for (int64_t index = 0; index < grid.groups; ++index) {
    Merge(grid, tools_.isa, index, group_at(index), total);
    for (int64_t head = 0; head < grid.heads_per_group; ++head) {
      MendOutput(grid, tools_, grid.TileOf(index, head));
    }
  }
}

}  // namespace kw::cpu
