#include "kernels/attention/cpu_attention.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/machine.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/runtime/validate.h"
#include "kernels/runtime/views.h"

namespace kw::cpu {
namespace {

// Small heads are packed several at a time, so that every thread has work.
constexpr int64_t kPackedBytesPerThread = 2 << 20;

// Some queries of one query block of one head. Heads are numbered through the whole batch.
struct Task {
  int64_t head, first_query, queries;
  const uint16_t* listed;  // Null when dense.
  int64_t blocks;          // How many key blocks these queries see.
};

// Keys that are packed together: K as keys x head_size, then V as head_size x keys.
struct Chunk {
  int64_t first_key, keys;
};

class Call {
 public:
  Call(const kw_attention_args& args, const Isa& isa, AttentionTile cache, const PanelTile& tile)
      : args_(args),
        isa_(isa),
        cache_(cache),
        tile_(tile),
        head_size_(args.head_size),
        block_q_(args.sabi ? args.block_q : cache.queries),
        block_kv_(args.sabi ? args.block_kv : cache.keys),
        rows_(CeilDiv(args.s_q, block_q_)),
        columns_(CeilDiv(args.s_kv, block_kv_)),
        group_(args.heads / args.kv_heads),
        floats_per_head_(2 * args.s_kv * head_size_),
        diagonal_(CausalDiagonal(args)) {}

  void Run(int wanted_threads) const {
    const int64_t kv_heads = args_.batch * args_.kv_heads;
    const double queries = double(args_.batch) * args_.heads * std::max<int64_t>(args_.s_q, 16);
    const int threads = ThreadsFor(4 * queries * args_.s_kv * head_size_, wanted_threads);
    const int64_t together = std::clamp<int64_t>(
        threads * kPackedBytesPerThread / sizeof(float) / std::max<int64_t>(floats_per_head_, 1),
        CeilDiv(threads, group_ * rows_), std::max<int64_t>(kv_heads, threads));
    const int64_t floats = Min(together, kv_heads) * floats_per_head_;
    Buffer large;
    float* const packed = (floats > kSharedFloats ? large : SharedScratch()).Reserve<float>(floats);

    for (int64_t first = 0; first < kv_heads; first += together) {
      const int64_t count = Min(together, kv_heads - first);
      ParallelFor(threads, count * columns_, [&](int64_t index) {
        const int64_t head = index / columns_;
        PackBlock(first + head, index % columns_, packed + head * floats_per_head_);
      });
      const std::vector<Task> tasks = HeaviestFirst(first * group_, count * group_);
      ParallelFor(threads, tasks.size(), [&](int64_t index) {
        const Task& task = tasks[index];
        Attend(task, packed + (task.head / group_ - first) * floats_per_head_);
      });
    }
  }

 private:
  Chunk ChunkAt(int64_t key) const {
    const int64_t end_of_block = Min((key / block_kv_ + 1) * block_kv_, args_.s_kv);
    return {key, Min(cache_.keys, end_of_block - key)};
  }

  int64_t OffsetOf(int64_t key) const { return 2 * key * head_size_; }

  void PackBlock(int64_t kv_head, int64_t block, float* packed) const {
    const int64_t batch = kv_head / args_.kv_heads, head = kv_head % args_.kv_heads;
    const kw_matrix k = HeadOf(args_.k, args_.dtype, batch, head);
    const kw_matrix v = HeadOf(args_.v, args_.dtype, batch, head);
    for (int64_t key = block * block_kv_; key < Min((block + 1) * block_kv_, args_.s_kv);) {
      const int64_t keys = ChunkAt(key).keys;
      float* const to = packed + OffsetOf(key);
      isa_.load(From(k, key, 0), keys, head_size_, to, head_size_);
      isa_.load(Transposed(From(v, key, 0)), head_size_, keys, to + keys * head_size_, keys);
      key += keys;
    }
  }

  // Framed and causal rows differ greatly in weight; started last, a heavy one would idle the rest.
  std::vector<Task> HeaviestFirst(int64_t first_head, int64_t heads) const {
    std::vector<Task> tasks;
    for (int64_t head = first_head; head < first_head + heads; ++head) {
      for (int64_t row = 0; row < rows_; ++row) {
        const uint16_t* listed =
            args_.sabi ? args_.sabi + (head * rows_ + row) * columns_ : nullptr;
        const int64_t end = Min((row + 1) * block_q_, args_.s_q);
        for (int64_t query = row * block_q_; query < end; query += cache_.queries) {
          const int64_t queries = Min(cache_.queries, end - query);
          int64_t blocks = CeilDiv(KeysSeenBefore(query + queries), block_kv_);
          if (listed) blocks = std::lower_bound(listed, listed + columns_, blocks) - listed;
          tasks.push_back({head, query, queries, listed, blocks});
        }
      }
    }
    std::stable_sort(tasks.begin(), tasks.end(), [](const Task& a, const Task& b) {
      return a.blocks * a.queries > b.blocks * b.queries;
    });
    return tasks;
  }

  // How many keys the causal mask leaves to the queries below `end`.
  int64_t KeysSeenBefore(int64_t end) const {
    return std::clamp<int64_t>(end + diagonal_, 0, args_.s_kv);
  }

  void Attend(const Task& task, const float* packed) const {
    const int64_t batch = task.head / args_.heads, head = task.head % args_.heads;
    const int64_t width = tile_.columns, padded = RoundUp(task.queries, width);
    const auto [q, output, scores, maximum, sum] =
        Scratch(head_size_ * padded, head_size_ * padded, cache_.keys * width, padded, padded);
    const kw_matrix q_rows = From(HeadOf(args_.q, args_.dtype, batch, head), task.first_query, 0);
    isa_.load_panels(Transposed(q_rows), head_size_, task.queries, q, width);
    std::fill_n(output, head_size_ * padded, 0.0f);
    std::fill_n(maximum, padded, -FLT_MAX);  // Finite, so that a masked score minus it is no NaN.
    std::fill_n(sum, padded, 0.0f);

    const auto start_of = [&](int64_t index) {
      return (task.listed ? task.listed[index] : index) * block_kv_;
    };
    for (int64_t index = 0; index < task.blocks; ++index) {
      const int64_t end = Min(start_of(index) + block_kv_, args_.s_kv);
      for (int64_t key = start_of(index); key < end;) {
        const Chunk chunk = ChunkAt(key);
        key += chunk.keys;
        const int64_t next = key < end ? key : start_of(Min(index + 1, task.blocks - 1));
        const char* ahead = reinterpret_cast<const char*>(packed + OffsetOf(next));
        for (int64_t query = 0; query < task.queries; query += width) {
          const int64_t queries = Min(width, task.queries - query), at = query * head_size_;
          Update(packed, chunk, task.first_query + query, queries, q + at, ahead,
                 {scores, 0, output + at, head_size_, RoundUp(queries, isa_.lanes), width,
                  maximum + query, sum + query});
        }
      }
    }

    // Q is no longer needed, and its place takes the output as rows.
    const kw_matrix out = From(HeadOf(args_.out, args_.dtype, batch, head), task.first_query, 0);
    for (int64_t query = 0; query < task.queries; query += width) {
      isa_.load({output + query * head_size_, KW_FP32, 1, width}, Min(width, task.queries - query),
                head_size_, q + query * head_size_, head_size_);
    }
    for (int64_t query = 0; query < task.queries; ++query) {
      float* const row = q + query * head_size_;
      if (sum[query] == 0) std::fill_n(row, head_size_, 0.0f);
      isa_.store(row, 0, 1, head_size_, sum[query] == 0 ? 1 : 1 / sum[query], 0,
                 From(out, query, 0));
      if (args_.lse) {
        args_.lse[task.head * args_.s_q + task.first_query + query] =
            maximum[query] * M_LN2 + std::log(double{sum[query]});
      }
    }
  }

  // Folds one chunk of keys into the state of one panel of queries.
  void Update(const float* packed, Chunk chunk, int64_t first_query, int64_t queries,
              const float* q, const char*& ahead, SoftmaxArgs state) const {
    state.keys = Min(chunk.keys, KeysSeenBefore(first_query + queries) - chunk.first_key);
    if (state.keys <= 0) return;
    const float* const k = packed + OffsetOf(chunk.first_key);
    const float* const v = k + chunk.keys * head_size_;
    const float base2_scale = args_.scale * M_LOG2E;
    Multiply({head_size_, k, head_size_, q, state.scores, state.stride, base2_scale, 0, nullptr},
             state.keys, queries, ahead);
    const int64_t unmasked = first_query + diagonal_ + 1 - chunk.first_key;
    for (int64_t key = std::max<int64_t>(unmasked, 0); key < state.keys; ++key) {
      std::fill_n(state.scores + key * state.stride, key - unmasked + 1, -INFINITY);
    }
    isa_.softmax(state);
    Multiply({state.keys, v, chunk.keys, state.scores, state.output, state.stride, 1, 1, nullptr},
             head_size_, queries, ahead);
  }

  void Multiply(PanelArgs args, int64_t rows, int64_t columns, const char*& ahead) const {
    while (rows > 0) {
      const int64_t taken = NextRows(rows, tile_.rows);
      args.prefetch = ahead;
      FunctionFor(tile_, isa_.lanes, taken, columns)(args);
      ahead += args.depth * kPrefetchBytesPerStep;
      args.a += taken * args.lda;
      args.c += taken * args.ldc;
      rows -= taken;
    }
  }

  const kw_attention_args& args_;
  const Isa& isa_;
  const AttentionTile cache_;
  const PanelTile& tile_;
  const int64_t head_size_, block_q_, block_kv_, rows_, columns_, group_, floats_per_head_;
  const int64_t diagonal_;  // Query i sees the keys up to i + diagonal_.
};

}  // namespace

const char* Attention::Refusal(const kw_attention_args&) const { return WhyUnusable(isa_); }

// Within an instruction set, a tile that the queries of one block can fill.
int Attention::Fitness(const kw_attention_args& args) const {
  const int64_t queries = args.sabi ? Min(args.block_q, args.s_q) : args.s_q;
  return 2 * isa_.rank + (queries >= tile_.columns);
}

void Attention::Run(const kw_attention_args& args, const kw_options& options) const {
  if (args.sabi) ValidateIndexList(args, args.sabi);
  Call(args, isa_, cache_, tile_).Run(options.threads);
}

}  // namespace kw::cpu
