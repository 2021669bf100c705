#include "kernels/ops/attention/workload_table.h"

#include <algorithm>
#include <utility>

namespace kw::bench {
namespace {

void PrintRule(char letter) { Print(std::string(120, letter)); }

void PrintCells(const std::vector<std::string>& cells) {
  constexpr size_t kWidths[] = {13, 3, 3, 6, 6, 4, 15, 9, 15, 18, 18};
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i)
    line += (i ? " " : "") + RightAligned(cells[i], kWidths[i]);
  Print(line);
}

void PrintRows(const std::vector<Result>& results, const std::string& threads) {
  constexpr const char* kVerdicts[] = {"yes", "no", "INFEASIBLE", "no"};
  std::string reference = "N/A";
  for (const Result& result : results) {
    if (result.problem.Get("threads") != threads) continue;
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

// Each dtype and thread count has a table. The first count's is printed as its rows come, and the
// others after it.
class Table : public Presenter {
 public:
  explicit Table(const Flags& flags)
      : flags_(flags), thread_counts_(flags.Integers("threads", 1, KW_MAX_THREADS)) {}

  void Show(const std::vector<Result>& round) override {
    if (!shown_.empty() && shown_[0].problem.Get("dtype") != round[0].problem.Get("dtype")) End();
    if (shown_.empty()) PrintHeader(round[0], thread_counts_[0]);
    PrintRows(round, Join(thread_counts_[0]));
    shown_.insert(shown_.end(), round.begin(), round.end());
  }

  // The table has no place for a reason, and a row that is missing from it is a failure.
  int Finish(const std::vector<Result>& all, bool shown) override {
    if (shown) End();
    int status = 0;
    for (const Result& result : all) {
      if (result.status == Status::kPassed) continue;
      std::fprintf(stderr, "attention_bench: error: s_q %s, sparsity %s: %s\n",
                   result.problem.Get("s_q").c_str(), result.problem.Get("sparsity").c_str(),
                   result.reason.c_str());
      status = 1;
    }
    return status;
  }

 private:
  void PrintHeader(const Result& first, int64_t threads) const {
    const std::map<std::string, std::string> torch_names = {
        {"fp32", "float32"}, {"fp16", "float16"}, {"bf16", "bfloat16"}};
    PrintRule('=');
    Print(Join("  DTYPE=torch.", torch_names.at(first.problem.Get("dtype")),
               "  INPUT_LAYOUT='BNSD'  BACKEND='", first.backend, "'  THREADS=", threads,
               flags_.Given("causal") ? "  CAUSAL=True" : "",
               flags_.Given("kv_heads") ? "  KV_HEADS=" + flags_.Text("kv_heads") : "",
               "  REFERENCE='kernelworks_fastest_dense_path'"));
    PrintRule('=');
    PrintCells({"block_shape", "H", "B", "s_q", "s_kv", "D", "frame(L,R,T,B)", "sparsity",
                "Outputs_equal", "Ref_Latency_[usec]", "Our_Latency_[usec]"});
    PrintRule('-');
  }

  void End() {
    for (const int64_t threads : thread_counts_) {
      if (threads != thread_counts_[0])
        PrintHeader(shown_[0], threads), PrintRows(shown_, Join(threads));
      PrintRule('=');
    }
    shown_.clear();
  }

  const Flags& flags_;
  const std::vector<int64_t> thread_counts_;
  std::vector<Result> shown_;
};

}  // namespace

std::unique_ptr<Presenter> AttentionTable(const Flags& flags) {
  // The table has no column for these either.
  for (const char* flag : {"kernels", "v_dim", "window", "softcap", "align", "shared_pattern",
                           "trace", "dense", "key_range", "page_size", "bias"}) {
    if (flags.Given(flag)) return std::make_unique<Presenter>();
  }
  if (flags.List("kernel").size() > 1) return std::make_unique<Presenter>();
  return std::make_unique<Table>(flags);
}

}  // namespace kw::bench
