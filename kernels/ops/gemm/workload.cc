#include <algorithm>

#include "kernels/bench/workload.h"
#include "kernels/ops/gemm/npu/benchmark.h"
#include "kernels/ops/gemm/problem.h"

namespace kw::bench {
namespace {

std::vector<Flag> ProductFlags(std::vector<Flag> others) {
  others.insert(others.begin(), {{"m", "256", "rows of A and C; a list sweeps"},
                                 {"n", "512", "columns of B and C; a list sweeps"},
                                 {"k", "1024", "the inner size; a list sweeps"},
                                 {"A", "",
                                  "dtype:layout, of fp32, fp16 or bf16 and row or column (default: "
                                  "fp32:row; cuda: bf16:row)"},
                                 {"B", "", "likewise"},
                                 {"C", "", "likewise"}});
  return others;
}

MatrixForm FormOf(const Flags& flags, const char* name, const Device& device) {
  if (!flags.Given(name)) return {device.backend.usual_dtype};
  const std::vector<std::string> parts = Split(flags.Text(name), ':');
  if (parts.size() > 2) throw UsageError("--", name, ": expected dtype:layout, as in fp16:row");
  return {ParseDtype(name, parts[0], kFloats),
          parts.size() == 2 && ParseChoice(name, parts[1], {"row", "column"})};
}

// `make(case, count)` gives the problem for each shape and each value of the flag `counted`.
template <class Op, class Make>
std::vector<Round> ProductRounds(const Flags& flags, const Device& device, const char* counted,
                                 Make make) {
  const MatrixForm a = FormOf(flags, "A", device), b = FormOf(flags, "B", device);
  const MatrixForm c = FormOf(flags, "C", device);
  std::vector<Round> rounds;
  for (const auto& shape : Shapes(flags, {"m", "n", "k"}, 0)) {
    for (const int64_t count : flags.Integers(counted, 1, 1 << 24)) {
      rounds.push_back([=] {
        const std::shared_ptr<Problem> problem =
            make(GemmCase{shape[0], shape[1], shape[2], a, b, c}, count);
        Fields fields = CaseOf<Op>(*problem);
        fields.Text("A", a.Spelling()).Text("B", b.Spelling()).Text("C", c.Spelling());
        return std::vector<Entry>{{problem, fields}};
      });
    }
  }
  return rounds;
}

std::vector<Round> GemmRounds(const Flags& flags, const Device& device) {
  return ProductRounds<Gemm>(flags, device, "stack", [&device](GemmCase c, int64_t count) {
    if (count > 1) c.stack = {count};
    return std::make_shared<GemmProblem>(device, c);
  });
}

std::vector<Round> GroupedRounds(const Flags& flags, const Device& device) {
  return ProductRounds<GroupedMatmul>(flags, device, "groups",
                                      [&device](GemmCase c, int64_t count) {
                                        std::vector<int64_t> ends;
                                        for (int64_t group = 1; group <= count; ++group)
                                          ends.push_back(c.m * group / count);
                                        return std::make_shared<GroupedProblem>(device, c, ends);
                                      });
}

// Adds the CSV of CATLASS's tuner.
class TunerPresenter : public Presenter {
 public:
  explicit TunerPresenter(const Flags& flags)
      : path_(flags.Text("output")), device_(flags.Integer("device", 0, 0)) {
    flags.Choice("accu_dtype", {"fp32"});
    if (path_.empty()) return;
    if (flags.Text("stack") != "1") throw UsageError("--output: the CSV has no stacks; use --json");
    if (path_.size() < 4 || path_.substr(path_.size() - 4) != ".csv") path_ += ".csv";
    CheckWritable(path_);
  }

  void Show(const std::vector<Result>& round) override {
    round[0].backend == kNpuModel ? ShowCounts(round) : Presenter::Show(round);
  }

  int Finish(const std::vector<Result>& all, bool) override {
    if (!path_.empty()) WriteFile(path_, Csv(all));
    return 0;
  }

 private:
  // The tuner's columns, and then, as it does with its optional ones, ours in alphabetical order.
  std::string Csv(const std::vector<Result>& results) const {
    const auto cell = [](const Result& result, const std::string& name) {
      if (name == "status") return std::string(StatusName(result.status));
      return result.problem.Get(name) + result.details.Get(name);
    };
    std::vector<std::string> columns;
    std::string text = "case_id,task_duration(us),device_id,operation,description";
    for (const char* name :
         {"m", "n", "k", "A", "B", "C", "bytes_moved", "group_count", "status", "threads"}) {
      const auto has_it = [&](const Result& result) { return !cell(result, name).empty(); };
      if (std::none_of(results.begin(), results.end(), has_it)) continue;
      columns.push_back(name);
      text += Join(",", name);
    }
    int case_id = 0;
    for (const Result& result : results) {
      if (result.implementation != kOurs) continue;  // `select` must not choose a peer.
      const bool timed = !result.samples_us.empty();
      text += Join("\n", ++case_id, ",", timed ? Fixed(result.MedianMicroseconds(), 3) : "", ",",
                   device_, ",Gemm,", result.kernel);
      for (const std::string& name : columns) text += "," + cell(result, name);
    }
    return text + "\n";
  }

  std::string path_;
  const int64_t device_;
};

const AddWorkload kGemm(
    {Gemm::kId,
     Gemm::kName,
     "Verifies GEMM kernels against double precision, then times those that are right.\n"
     "--backend=npu runs the host model, which counts bytes and gives no time.",
     ProductFlags({{"stack", "1", "products in one call; a list sweeps"},
                   {"output", "", "write the tuner's CSV to this file"},
                   {"group_count", "128", "groups of equal size, for the NPU's grouped kernels"},
                   {"accu_dtype", "fp32", "the type of the sums"},
                   {"device", "0", "the device's number"}}),
     GemmRounds,
     "all",
     [](const Flags& flags) -> std::unique_ptr<Presenter> {
       return std::make_unique<TunerPresenter>(flags);
     },
     {{"npu", NpuModelRounds}}});

const AddWorkload kGrouped(
    {GroupedMatmul::kId, GroupedMatmul::kName,
     "Verifies and times a product whose groups of rows each have a B of their own.",
     ProductFlags({{"groups", "8", "groups of equal size; a list sweeps"}}), GroupedRounds});

}  // namespace
}  // namespace kw::bench
