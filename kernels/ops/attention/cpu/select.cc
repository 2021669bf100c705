#include <algorithm>
#include <cfloat>
#include <numeric>

#include "kernels/ops/attention/cpu/grid.h"

namespace kw::cpu {
namespace {

constexpr int64_t kSamples = 4;

// The last query of each quarter of a block, so that a causal sample sees all that its quarter
// does.
int64_t SampleOf(Span queries, int64_t sample) {
  return queries.first + CeilDiv((sample + 1) * queries.size(), kSamples) - 1;
}

// Chooses for the query blocks whose samples fill one panel.
class Worker {
 public:
  Worker(const SelectBlocks::Args& args, const AttentionTools& tools, Arena& arena)
      : args_(args),
        tools_(tools),
        width_(tools.tile.columns),
        rows_(CeilDiv(args.s_q, args.block_q)),
        columns_(CeilDiv(args.s_kv, args.block_kv)),
        keys_(Min(tools.keys, args.block_kv)),
        ld_(tools.steps.StepsIn(args.head_size)),
        scorer_(args, tools, width_, keys_, arena),
        samples_(arena.Take<char>(width_, args.head_size, SizeOf(args.dtype))),
        q_(arena.Take<Word>(ld_, width_)),
        k_(arena.Take<Word>(keys_, ld_)),
        scores_(arena.Take<float>(keys_, width_)),
        maxima_(arena.Take<float>(columns_, width_)),
        sums_(arena.Take<float>(columns_, width_)),
        spans_(arena.Take<Span>(width_)),
        shares_(arena.Take<double>(columns_)),
        is_forced_(arena.Take<uint8_t>(columns_)),
        order_(arena.Take<int32_t>(columns_)) {}

  void Run(int64_t batch, int64_t head, Span rows) const {
    const kw_matrix q = HeadOf(args_.q, args_.dtype, batch, head);
    const kw_matrix k = HeadOf(args_.k, args_.dtype, batch, head / (args_.heads / args_.kv_heads));
    const int64_t count = kSamples * rows.size(), bytes = args_.head_size * SizeOf(args_.dtype);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t query = SampleOf(QueriesOf(rows.first + i / kSamples), i % kSamples);
      std::memcpy(samples_ + i * bytes, From(q, query, 0).data, bytes);
      spans_[i] = KeysInSight(args_, batch, query);
    }
    tools_.steps.pack_panels({samples_, args_.dtype, 1, args_.head_size}, args_.head_size, count,
                             q_, width_, 0);
    const Sight sight = SightOf(spans_, count, {0, args_.s_kv});
    std::fill_n(maxima_, columns_ * width_, -FLT_MAX);
    std::fill_n(sums_, columns_ * width_, 0.0f);
    const Span blocks = BlocksOf(sight.some);
    for (int64_t block = blocks.first; block < blocks.end; ++block) {
      Weigh(k, block, sight, {batch, head, {0, count}});
    }
    for (int64_t row = rows.first; row < rows.end; ++row) {
      Choose(batch, row, kSamples * (row - rows.first),
             args_.selected + ((batch * args_.heads + head) * rows_ + row) * columns_);
    }
  }

 private:
  Span QueriesOf(int64_t row) const {
    return {row * args_.block_q, Min((row + 1) * args_.block_q, args_.s_q)};
  }

  Span BlocksOf(Span keys) const {
    if (keys.empty()) return {0, 0};
    return {keys.first / args_.block_kv, CeilDiv(keys.end, args_.block_kv)};
  }

  // Each sample's maximum and sum over one block.
  void Weigh(const kw_matrix& k, int64_t block, const Sight& sight,
             const QueryTile& samples) const {
    float *const maximum = maxima_ + block * width_, *const sum = sums_ + block * width_;
    const int64_t end = Min((block + 1) * args_.block_kv, sight.some.end);
    const int64_t count = samples.queries.size();
    for (int64_t first = block * args_.block_kv; first < end; first += keys_) {
      const Span keys = {first, Min(first + keys_, end)};
      tools_.steps.pack_rows(From(k, first, 0), keys.size(), args_.head_size, k_, ld_,
                             keys_ * k.row_stride * SizeOf(k.dtype));
      MultiplyPanels(
          tools_.tile,
          {ld_, k_, ld_, q_, scores_, width_, args_.scale, 0, reinterpret_cast<const char*>(k_)},
          keys.size(), count);
      const Scores scores = {scores_, keys.size(), RoundUp(count, tools_.isa.lanes), width_};
      scorer_.FinishColumns(scores, samples, {keys, sight.all.Holds(keys) ? nullptr : spans_});
      tools_.leaves.softmax({scores, {scores_, 0, 0, 0}, maximum, sum});
    }
  }

  // Each block's mean share of the samples' softmaxes.
  void Share(int64_t first_sample, int64_t blocks) const {
    std::fill_n(shares_, blocks, 0.0);
    for (int64_t sample = first_sample; sample < first_sample + kSamples; ++sample) {
      float highest = -FLT_MAX;
      for (int64_t at = sample; at < blocks * width_; at += width_) {
        highest = std::max(highest, maxima_[at]);
      }
      double total = 0;
      for (int64_t at = sample; at < blocks * width_; at += width_) {
        total += sums_[at] *= std::exp(maxima_[at] - highest);
      }
      for (int64_t block = 0; total != 0 && block < blocks; ++block) {
        shares_[block] += sums_[block * width_ + sample] / total;
      }
    }
  }

  // Marks the blocks that are always kept, and returns all those that the queries may see.
  Span Force(int64_t batch, Span queries) const {
    std::fill_n(is_forced_, columns_, 0);
    const auto force = [&](Span blocks) {
      if (!blocks.empty()) std::fill_n(is_forced_ + blocks.first, blocks.size(), 1);
    };
    Span seen = {0, 0};
    for (int64_t query = queries.first; query < queries.end; ++query) {
      const Span keys = KeysInSight(args_, batch, query);
      force(BlocksOf(keys & Span{0, keys.first + 1}));
      seen = seen | keys;
    }
    for (int64_t range = 0; args_.keep.data && range < args_.keep_ranges; ++range) {
      const kw_matrix ranges = HeadOf(args_.keep, batch, 0);
      force(BlocksOf({IntegerAt(ranges, range, 0), IntegerAt(ranges, range, 1)}));
    }
    const Span blocks = BlocksOf(seen);
    const auto block_of = [&](int64_t query) {
      return Min(Max(query + DiagonalOf(args_), 0) / args_.block_kv, blocks.end - 1);
    };
    force(blocks & Span{block_of(queries.first) - 1, block_of(queries.end - 1) + 1});
    return blocks;
  }

  void Choose(int64_t batch, int64_t row, int64_t first_sample, uint16_t* listed) const {
    const Span blocks = Force(batch, QueriesOf(row));
    Share(first_sample, blocks.end);
    int32_t* const end = order_ + blocks.size();
    std::iota(order_, end, blocks.first);
    const double total = std::accumulate(shares_, shares_ + blocks.end, 0.0);
    int32_t* kept = end;
    // A NaN leaves nothing to choose by. With every block kept, attention shows where it is.
    if (total == total) {
      kept = std::partition(order_, end, [&](int32_t block) { return is_forced_[block]; });
      std::sort(kept, end, [&](int32_t a, int32_t b) {
        return shares_[a] != shares_[b] ? shares_[a] > shares_[b] : a > b;
      });
      const int32_t* const most = args_.top_k ? order_ + Min(args_.top_k, blocks.size()) : end;
      const double wanted = args_.top_p < 1 && total > 0 ? args_.top_p * total : INFINITY;
      double held = 0;
      for (const int32_t* block = order_; block < kept; ++block) held += shares_[*block];
      while (kept < most && held < wanted) held += shares_[*kept++];
      std::sort(order_, kept);
    }
    std::fill(std::copy(order_, kept, listed), listed + columns_, KW_SABI_PADDING);
  }

  const SelectBlocks::Args& args_;
  const AttentionTools& tools_;
  const int64_t width_, rows_, columns_, keys_, ld_;
  const Scorer scorer_;
  char* const samples_;
  Word *const q_, *const k_;
  float *const scores_, *const maxima_, *const sums_;
  Span* const spans_;
  double* const shares_;
  uint8_t* const is_forced_;
  int32_t* const order_;
};

}  // namespace

void SampledSelection::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const int64_t heads = args.batch * args.heads, rows = CeilDiv(args.s_q, args.block_q);
  const int64_t together = tools_.tile.columns / kSamples, panels = CeilDiv(rows, together);
  const Team team(launch, 4.0 * heads * Max(kSamples * rows, 16) * args.s_kv * args.head_size);
  const auto workers =
      arena.TakeShares(team.threads(), [&](Arena& one) { Worker(args, tools_, one); });
  if (arena.counting()) return;
  SelectBlocks::CheckContents(args);
  team.For(heads * panels, [&](int64_t task, int id) {
    const int64_t head = task / panels, first = (panels - 1 - task % panels) * together;
    Arena own = workers[id];
    Worker(args, tools_, own)
        .Run(head / args.heads, head % args.heads, {first, Min(first + together, rows)});
  });
}

}  // namespace kw::cpu
