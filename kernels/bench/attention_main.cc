#include <cmath>
#include <cstdio>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>

#include "kernels/attention/pattern.h"
#include "kernels/bench/reference.h"
#include "kernels/bench/timing.h"

namespace kw::bench {
namespace {

constexpr char kSummary[] =
    "Verifies block-sparse attention against double precision, then times it against the\n"
    "library's dense path. Every list sweeps.";

const std::vector<Flag> kFlags = {
    {"seq", "4096", "query lengths"},
    {"seq_kv", "", "key lengths (default: as --seq)"},
    {"batch", "1", "batch sizes"},
    {"heads", "3", "query heads"},
    {"kv_heads", "", "key and value heads, one number (default: as --heads)"},
    {"dim", "128", "head sizes, up to 256"},
    {"dtype", "fp32", "of fp32, fp16 and bf16 (cuda: bf16)"},
    {"block", "128x128", "block shapes, query by key, each side from 32 to 1024"},
    {"sparsity", "0,0.5,0.9", "shares of the blocks to drop"},
    {"frame", "", "none, default or L,R,T,B in blocks (default: default if it fits, else none)"},
    {"causal", nullptr, "query i sees no key after i"},
    {"kernel", "", "a kernel's name (default: the library's choice)"},
    {"backend", "cpu", "cpu or cuda"},
};

constexpr int64_t kCheckedRows = 48;
constexpr int kTableWidth = 120;
constexpr char kDense[] = "dense";

struct Shape {
  int64_t batch, heads, kv_heads, s_q, s_kv, head_size;
};

struct Block {
  int32_t q, kv;
};

// What one table's rows share.
struct Setting {
  kw_dtype dtype;
  int threads;
};

class Sweep {
 public:
  explicit Sweep(const Flags& flags)
      : flags_(flags), timer_(flags), thread_counts_(flags.Integers("threads", 1, 1024)) {
    for (const std::string& text : flags.List("block")) {
      const std::vector<std::string> sides = Split(text, 'x');
      if (sides.size() != 2)
        throw UsageError("--block: expected a shape like 128x512, not '", text, "'");
      blocks_.push_back({int32_t(ParseInteger("block", sides[0], 32, 1024)),
                         int32_t(ParseInteger("block", sides[1], 32, 1024))});
    }
    try {
      for (const std::string& text : flags.List("sparsity")) {
        sparsities_.push_back(Sparsity::Parse(text));
      }
    } catch (const Error& error) {
      throw UsageError("--", error.what());
    }
    if (const std::string frame = flags.Text("frame"); frame == "none") {
      frame_ = Frame{};
    } else if (flags.Given("frame") && frame != "default") {
      if (flags.List("frame").size() != 4)
        throw UsageError("--frame: expected none, default or L,R,T,B");
      const std::vector<int64_t> sides = flags.Integers("frame", 0, 1 << 20);
      frame_ = Frame{sides[0], sides[1], sides[2], sides[3]};
    }
  }

  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<int64_t>& thread_counts() const { return thread_counts_; }

  // For each thread count, one result for each sparsity, and before that of sparsity 0 the dense
  // reference. All of them take turns, so that their ratios are fair.
  std::vector<Result> Run(const Backend& backend, kw_dtype dtype, Shape shape, Block block) const {
    const Tensors tensors(backend, dtype, shape);
    const int64_t rows = CeilDiv(shape.s_q, block.q), columns = CeilDiv(shape.s_kv, block.kv);
    const Frame frame = FrameFor(block, rows, columns);
    const std::string kernel = flags_.Text("kernel");
    std::deque<Result> results;
    std::vector<std::unique_ptr<Array>> lists;
    std::vector<Contender> contenders;
    double round_us = 0;

    const auto add = [&](Result& result, const Array* list, int threads) {
      const auto arguments = [&tensors, block, list,
                              causal = flags_.Given("causal")](void* (Array::*where)() const) {
        kw_attention_args args = tensors.Arguments(where);
        args.causal = causal ? KW_CAUSAL_TOP_LEFT : KW_CAUSAL_NONE;
        args.block_q = block.q;
        args.block_kv = block.kv;
        args.sabi = list ? static_cast<const uint16_t*>((list->*where)()) : nullptr;
        return args;
      };
      const kw_attention_args args = arguments(&Array::placed);
      const kw_options options = {list && !kernel.empty() ? kernel.c_str() : nullptr, threads,
                                  nullptr};
      const char* chosen;
      if (!backend.Accept(backend.api.attention_choose(&args, &options, &chosen), result)) return;
      result.kernel = chosen;
      tensors.SpoilOutputs();
      contenders.push_back({&result, [&backend, arguments, options] {
                              const kw_attention_args next = arguments(&Array::placed);
                              return backend.api.attention(&next, &options);
                            }});
      round_us += Verify(backend, contenders.back(), [&] {
        tensors.DownloadOutputs();
        return CheckAttention(arguments(&Array::host), kCheckedRows);
      });
    };

    const auto add_sparsity = [&](Sparsity sparsity, int threads) {
      const double dense_operations =
          4.0 * shape.batch * shape.heads * shape.s_q * shape.s_kv * shape.head_size;
      const Result blank = {"attention", backend.name, kernel,
                            Describe({dtype, threads}, shape, block, sparsity, frame),
                            dense_operations};
      if (sparsity.numerator == 0) {
        results.emplace_back(blank).implementation = kDense;
        add(results.back(), nullptr, threads);
      }
      Result& result = results.emplace_back(blank);
      std::optional<Pattern> pattern;
      try {
        pattern.emplace(rows, columns, sparsity, frame);
      } catch (const Error& error) {
        return result.Reject(Status::kUnsupported, error.what());
      }
      result.operations *= 1 - pattern->achieved_sparsity();
      result.details.Number("achieved_sparsity", pattern->achieved_sparsity());
      result.details.Number("kept_blocks", pattern->kept_blocks());
      result.details.Number("framed_blocks", pattern->framed_blocks());
      result.details.Number("extra_blocks_per_row", pattern->extra_per_row());
      const int64_t heads = shape.batch * shape.heads;
      Array& list =
          *lists.emplace_back(backend.Allocate(heads * rows * columns * sizeof(uint16_t)));
      pattern->Fill(static_cast<uint16_t*>(list.host()), heads, 1234);
      list.Upload();
      add(result, &list, threads);
    };

    for (const int threads : thread_counts_) {
      for (const Sparsity sparsity : sparsities_) add_sparsity(sparsity, threads);
    }
    timer_.Measure(backend, contenders, round_us);
    return {results.begin(), results.end()};
  }

 private:
  class Tensors {
   public:
    Tensors(const Backend& backend, kw_dtype dtype, Shape shape) : dtype_(dtype), shape_(shape) {
      const int64_t queries = shape.batch * shape.heads * shape.s_q;
      const int64_t keys = shape.batch * shape.kv_heads * shape.s_kv;
      const auto random = [&](int64_t rows, uint64_t seed) {
        const int64_t row_bytes = shape.head_size * SizeOf(dtype);
        auto array = backend.AllocateInput(rows * row_bytes, (queries + 2 * keys) * row_bytes);
        FillRandom(array->host(), dtype, rows * shape.head_size, seed);
        array->Upload();
        return array;
      };
      q_ = random(queries, 21);
      k_ = random(keys, 22);
      v_ = random(keys, 23);
      out_ = backend.Allocate(q_->bytes());
      lse_ = backend.Allocate(queries * sizeof(float));
    }

    kw_attention_args Arguments(void* (Array::*where)() const) const {
      const auto [batch, heads, kv_heads, s_q, s_kv, d] = shape_;
      const auto view = [where, d = d](const Array& array, int64_t count, int64_t rows) {
        return kw_tensor{(array.*where)(), count * rows * d, rows * d, d};
      };
      return {batch,
              heads,
              kv_heads,
              s_q,
              s_kv,
              d,
              dtype_,
              float(1 / std::sqrt(d)),
              KW_CAUSAL_NONE,
              0,
              0,
              nullptr,
              view(*q_, heads, s_q),
              view(*k_, kv_heads, s_kv),
              view(*v_, kv_heads, s_kv),
              view(*out_, heads, s_q),
              static_cast<float*>((*lse_.*where)())};
    }

    // All ones is NaN in every dtype, so an element that a kernel skips cannot pass.
    void SpoilOutputs() const {
      for (Array* array : {out_.get(), lse_.get()}) {
        std::memset(array->host(), 0xFF, array->bytes());
        array->Upload();
      }
    }

    void DownloadOutputs() const {
      out_->Download();
      lse_->Download();
    }

   private:
    const kw_dtype dtype_;
    const Shape shape_;
    std::unique_ptr<Array> q_, k_, v_, out_, lse_;
  };

  Frame FrameFor(Block block, int64_t rows, int64_t columns) const {
    const Frame frame = frame_.value_or(Frame::Default(block.q, block.kv));
    if (flags_.Given("frame")) return frame;
    try {
      for (const Sparsity sparsity : sparsities_) Pattern(rows, columns, sparsity, frame);
      return frame;
    } catch (const Error&) {
      return {};
    }
  }

  Fields Describe(Setting setting, Shape shape, Block block, Sparsity sparsity, Frame frame) const {
    const auto [left, right, top, bottom] = frame;
    const bool framed = sparsity.numerator && left + right + top + bottom;
    return Fields()
        .Number("b", shape.batch)
        .Number("h", shape.heads)
        .Number("kv_heads", shape.kv_heads)
        .Number("s_q", shape.s_q)
        .Number("s_kv", shape.s_kv)
        .Number("d", shape.head_size)
        .Number("block_q", block.q)
        .Number("block_kv", block.kv)
        .Text("dtype", NameOf(setting.dtype))
        .Raw("causal", flags_.Given("causal") ? "true" : "false")
        .Number("threads", setting.threads)
        .Text("frame", framed ? Join("(", left, ",", right, ",", top, ",", bottom, ")") : "-")
        .Number("sparsity", sparsity.value());
  }

  const Flags& flags_;
  const Timer timer_;
  const std::vector<int64_t> thread_counts_;
  std::vector<Block> blocks_;
  std::vector<Sparsity> sparsities_;
  std::optional<Frame> frame_;
};

std::vector<Shape> Shapes(const Flags& flags) {
  constexpr int64_t kLongest = 1 << 26;
  const int64_t kv_heads = flags.Given("kv_heads") ? flags.Integer("kv_heads", 1, 4096) : 0;
  std::vector<Shape> shapes;
  for (const int64_t heads : flags.Integers("heads", 1, 4096)) {
    if (kv_heads && heads % kv_heads) throw UsageError("--kv_heads must divide --heads");
    for (const int64_t batch : flags.Integers("batch", 1, 4096)) {
      for (const int64_t s_q : flags.Integers("seq", 1, kLongest)) {
        for (const int64_t s_kv :
             flags.Given("seq_kv") ? flags.Integers("seq_kv", 1, kLongest) : std::vector{s_q}) {
          for (const int64_t head_size : flags.Integers("dim", 1, 256)) {
            shapes.push_back({batch, heads, kv_heads ? kv_heads : heads, s_q, s_kv, head_size});
          }
        }
      }
    }
  }
  return shapes;
}

void PrintRule(char letter) { std::puts(std::string(kTableWidth, letter).c_str()); }

void PrintCells(const std::vector<std::string>& cells) {
  constexpr int kWidths[] = {13, 3, 3, 6, 6, 4, 15, 9, 15, 18, 18};
  for (size_t i = 0; i < cells.size(); ++i) {
    std::printf("%*s%c", kWidths[i], cells[i].c_str(), i + 1 < cells.size() ? ' ' : '\n');
  }
  std::fflush(stdout);
}

void PrintHeader(const Flags& flags, Setting setting) {
  constexpr const char* kTorchNames[] = {"float32", "float16", "bfloat16"};
  PrintRule('=');
  std::puts(Join("  DTYPE=torch.", kTorchNames[setting.dtype], "  INPUT_LAYOUT='BNSD'  BACKEND='",
                 flags.Text("backend"), "'  THREADS=", setting.threads,
                 flags.Given("causal") ? "  CAUSAL=True" : "",
                 flags.Given("kv_heads") ? "  KV_HEADS=" + flags.Text("kv_heads") : "",
                 "  REFERENCE='kernelworks_fastest_dense_path'")
                .c_str());
  PrintRule('=');
  PrintCells({"block_shape", "H", "B", "s_q", "s_kv", "D", "frame(L,R,T,B)", "sparsity",
              "Outputs_equal", "Ref_Latency_[usec]", "Our_Latency_[usec]"});
  PrintRule('-');
}

void PrintRows(const std::vector<Result>& results, int threads) {
  constexpr const char* kVerdicts[] = {"yes", "no", "INFEASIBLE", "no"};
  std::string reference = "N/A";
  for (const Result& result : results) {
    if (result.problem.Get("threads") != Join(threads)) continue;
    const std::string latency =
        result.samples_us.empty() ? "N/A" : Fixed(result.MedianMicroseconds(), 2);
    if (result.implementation == kDense) {
      reference = latency;
      continue;
    }
    const Fields& p = result.problem;
    PrintCells({p.Get("block_q") + "x" + p.Get("block_kv"), p.Get("h"), p.Get("b"), p.Get("s_q"),
                p.Get("s_kv"), p.Get("d"), p.Get("frame"), Fixed(std::stod(p.Get("sparsity")), 2),
                kVerdicts[int(result.status)], std::exchange(reference, "N/A"), latency});
  }
}

int AttentionBench(const Flags& flags) {
  const Report report(flags);
  const Sweep sweep(flags);
  const std::vector<Shape> shapes = Shapes(flags);
  std::vector<kw_dtype> dtypes;
  const bool bf16 = !flags.Given("dtype") && flags.Text("backend") == "cuda";
  for (const std::string& dtype : bf16 ? std::vector<std::string>{"bf16"} : flags.List("dtype")) {
    dtypes.push_back(ParseChoice("dtype", dtype, {"fp32", "fp16", "bf16"}));
  }
  const auto backend = OpenBackend(flags.Text("backend"));
  if (flags.Given("kernel")) backend->Kernels(KW_ATTENTION, {flags.Text("kernel")});

  std::vector<Result> all;
  for (const kw_dtype dtype : dtypes) {
    // Each thread count has a table. The first is printed as its rows come, and the rest after it.
    const int first = sweep.thread_counts()[0];
    std::vector<Result> of_dtype;
    if (report.prints_table()) PrintHeader(flags, {dtype, first});
    for (const Block block : sweep.blocks()) {
      for (const Shape shape : shapes) {
        const std::vector<Result> results = sweep.Run(*backend, dtype, shape, block);
        if (report.prints_table()) PrintRows(results, first);
        of_dtype.insert(of_dtype.end(), results.begin(), results.end());
      }
    }
    all.insert(all.end(), of_dtype.begin(), of_dtype.end());
    if (!report.prints_table()) continue;
    for (const int threads : sweep.thread_counts()) {
      if (threads != first) PrintHeader(flags, {dtype, threads}), PrintRows(of_dtype, threads);
      PrintRule('=');
    }
  }
  int status = 0;
  for (const Result& result : all) {
    if (result.status == Status::kPassed) continue;
    std::fprintf(stderr, "attention_bench: error: s_q %s, sparsity %s: %s\n",
                 result.problem.Get("s_q").c_str(), result.problem.Get("sparsity").c_str(),
                 result.reason.c_str());
    status = 1;
  }
  report.Finish(all, backend->Machine());
  return status;
}

}  // namespace
}  // namespace kw::bench

int main(int argc, char** argv) {
  using namespace kw::bench;
  return Main(argc, argv, kSummary, kFlags, AttentionBench);
}
