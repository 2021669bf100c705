#include <algorithm>
#include <cfloat>

#include "kernels/ops/attention/cpu/lone_query.h"

namespace kw::cpu {
namespace {

// A task's share of a cache. It does not depend on the threads, so neither do the bits.
constexpr int64_t kChunksPerSegment = 8;
// Reading a key from memory takes about as long as multiplying it by so many queries.
constexpr int64_t kQueriesPerRead = 24;
// How far ahead pages are prefetched. With twice as much, they fall out of the L1 cache again.
constexpr int64_t kBytesAhead = 12 << 10;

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

// Some of the chunks that a group sees.
struct Task {
  int64_t count() const {
    return Min(kChunksPerSegment, *group.count - segment * kChunksPerSegment);
  }
  int64_t chunk(int64_t i) const { return group.chunks[segment * kChunksPerSegment + i]; }

  int64_t index;
  Group group;
  int64_t segment;
};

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
        seen_(arena.Take<uint8_t>(grid.chunk_keys)),
        lead_(args_.page_table.data
                  ? CeilDiv(kBytesAhead / size_ / SizeOf(args_.dtype), args_.page_size)
                  : 1),
        queue_(arena.Take<Stretch>(
            (2 * kChunksPerSegment + 1) * (grid.chunk_keys / KW_MIN_PAGE_SIZE + 2) + 2 * lead_)) {}

  void Run(const Task& task, const Task& next) const {
    const auto& [index, group, segment] = task;
    const int64_t count = task.count();
    if (count <= 0) return;
    // K is read first, then V, and then the K of the next task.
    Stretch* end = queue_;
    const auto enqueue = [&](const kw_tensor& tensor, const Task& of, Span keys) {
      Stretch* const first = end;
      grid_.ForEachPage(tensor, of.index, keys, [&](int64_t, const kw_matrix& page, int64_t rows) {
        *end++ = {page.data, rows};
      });
      return KeyRows{args_.dtype, tensor.row_stride, first, end, lead_};
    };
    const auto sight_of = [&](const Task& of, int64_t i) {
      return SightOf(of.group.spans, args_.s_q, grid_.KeysOf(of.chunk(i)));
    };
    Sight sights[kChunksPerSegment];
    KeyRows k[kChunksPerSegment], v[kChunksPerSegment];
    for (int64_t i = 0; i < count; ++i) {
      sights[i] = sight_of(task, i);
      k[i] = enqueue(args_.k, task, sights[i].some);
    }
    for (int64_t i = 0; i < count; ++i) v[i] = enqueue(args_.v, task, sights[i].some);
    if (next.count() > 0) enqueue(args_.k, next, sight_of(next, 0).some);
    std::fill_n(end, 2 * lead_, end[-1]);

    std::fill_n(q_, rows_ * ldq_, 0.0f);
    for (int64_t head = 0; head < grid_.heads_per_group; ++head) {
      steps_.pack_rows(grid_.RowsOf(args_.q, grid_.TileOf(index, head)), args_.s_q, args_.head_size,
                       q_ + head * args_.s_q * ldq_, ldq_, 0);
    }

    for (int64_t i = 0; i < count; ++i) {
      const KeyRows rows = Prepared(k[i], args_.head_size, size_, nullptr);
      tools_.leaves.score_rows({q_, ldq_, rows_, rows, size_, scores_ + i * slot_, lds_},
                               args_.scale);
      Finish(index, group, task.chunk(i), sights[i], scores_ + i * slot_);
    }
    for (int64_t row = 0; row < rows_; ++row) {
      group.softmaxes[segment * rows_ + row] =
          tools_.leaves.softmax_row(scores_ + row * lds_, count * slot_);
    }
    float* const output = group.outputs + segment * rows_ * group.ld;
    std::fill_n(output, rows_ * group.ld, 0.0f);
    for (int64_t i = 0; i < count; ++i) {
      Weigh(v[i], group, task.chunk(i), sights[i], scores_ + steps_.StepsIn(i * slot_), output);
    }
  }

 private:
  // Copies rows that must be padded or cleaned, or in which a page ends within a pair of weights.
  KeyRows Prepared(const KeyRows& rows, int64_t size, int64_t padded, const uint8_t* seen) const {
    const bool splits_pair = rows.end - rows.first > 1 && (rows.first->count | args_.page_size) % 2;
    if (!seen && padded == size && !splits_pair) return rows;
    int64_t count = 0;
    for (const Stretch* page = rows.first; page != rows.end; count += page++->count) {
      CopyRows({page->data, rows.dtype, rows.row_stride, 1}, page->count, size,
               seen ? seen + count : nullptr, From({room_, rows.dtype, padded, 1}, count, 0));
    }
    rows.end[-1] = {room_, count};
    return {rows.dtype, padded, rows.end - 1, rows.end, lead_};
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

  void Weigh(KeyRows v, const Group& group, int64_t chunk, const Sight& sight, const Word* weights,
             float* output) const {
    const Span keys = sight.some;
    if (sight.NeedsMask()) {
      std::fill_n(seen_, keys.size(), 0);
      for (int64_t query = 0; query < args_.s_q; ++query) {
        const Span seen = group.spans[query] & keys;
        if (!seen.empty()) std::fill_n(seen_ + (seen.first - keys.first), seen.size(), 1);
      }
    }
    const bool has_gaps = sight.NeedsMask() && std::memchr(seen_, 0, keys.size());
    v = Prepared(v, args_.v_head_size, v_size_, has_gaps ? seen_ : nullptr);
    // A head that does not list the chunk must not meet its values, which may be NaN.
    for (int64_t head = 0, end; head < grid_.heads_per_group; head = end + 1) {
      for (end = head; end < grid_.heads_per_group && group.Lists(end, chunk);) ++end;
      const int64_t row = head * args_.s_q;
      tools_.leaves.weigh_rows({weights + row * lds_, lds_, (end - head) * args_.s_q, v, v_size_,
                                output + row * group.ld, group.ld});
    }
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
  const int64_t lead_;
  Stretch* const queue_;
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
  // The heads of a page lie side by side, so a segment is read for all of them before the next.
  const int64_t tasks = grid.groups * segments, heads = args.kv_heads;
  const auto task_at = [&](int64_t task) {
    const int64_t index = task / heads / segments * heads + task % heads;
    return Task{index, group_at(index), task / heads % segments};
  };
  team.For(tasks, [&](int64_t task, int worker) {
    Arena own = rooms[worker];
    Segment(grid, tools_, own).Run(task_at(task), task_at(Min(task + 1, tasks - 1)));
  });
  for (int64_t index = 0; index < grid.groups; ++index) {
    Merge(grid, tools_.isa, index, group_at(index), total);
    for (int64_t head = 0; head < grid.heads_per_group; ++head) {
      MendOutput(grid, tools_, grid.TileOf(index, head));
    }
  }
}

}  // namespace kw::cpu
