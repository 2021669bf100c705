#include <algorithm>
#include <cstdio>
#include <cstring>

#include "kernels/bench/gemm_case.h"
#include "kernels/bench/reference.h"
#include "kernels/bench/timing.h"

namespace kw::bench {
namespace {

constexpr char kSummary[] =
    "Verifies GEMM kernels against double precision, then times those that are right.";

const std::vector<Flag> kFlags = {
    {"m", "256", "rows of A and C; a list sweeps"},
    {"n", "512", "columns of B and C; a list sweeps"},
    {"k", "1024", "the inner size; a list sweeps"},
    {"A", "fp32:row", "dtype:layout, of fp32, fp16 or bf16 and row or column (cuda: bf16:row)"},
    {"B", "fp32:row", "likewise"},
    {"C", "fp32:row", "likewise"},
    {"kernels", "", "parts of names, in a list, or auto for the library's choice (default: all)"},
    {"backend", "cpu",
     "cpu, cuda, or npu for the host model, which counts bytes and gives no time"},
    {"output", "", "write the tuner's CSV to this file"},
    {"group_count", "128", "groups of equal size, for the NPU's grouped kernels"},
    {"accu_dtype", "fp32", "the type of the sums"},
    {"device", "0", "the device's number"},
};

struct Operand {
  kw_dtype dtype;
  bool column_major;

  std::string Spelling() const { return Join(NameOf(dtype), column_major ? ":column" : ":row"); }
  kw_matrix View(void* data, int64_t rows, int64_t columns) const {
    return {data, dtype, column_major ? 1 : columns, column_major ? rows : 1};
  }
};

Operand ParseOperand(const Flags& flags, const char* name) {
  if (!flags.Given(name) && flags.Text("backend") == "cuda") return {KW_BF16, false};
  const std::vector<std::string> parts = Split(flags.Text(name), ':');
  if (parts.size() > 2) throw UsageError("--", name, ": expected dtype:layout, as in fp16:row");
  return {ParseChoice(name, parts[0], {"fp32", "fp16", "bf16"}),
          parts.size() == 2 && ParseChoice(name, parts[1], {"row", "column"})};
}

std::vector<Result> Run(const Backend& backend, const Flags& flags, GemmShape shape) {
  const int64_t m = shape.m, n = shape.n, k = shape.k;
  const Operand a = ParseOperand(flags, "A"), b = ParseOperand(flags, "B");
  const Operand c = ParseOperand(flags, "C");
  const bool automatic = flags.Text("kernels") == "auto";
  const std::vector<std::string> kernels = automatic
                                               ? std::vector<std::string>{"auto"}
                                               : backend.Kernels(KW_GEMM, flags.List("kernels"));
  const std::vector<int64_t> thread_counts = flags.Integers("threads", 1, 1024);
  const Timer timer(flags);

  const int64_t a_bytes = m * k * SizeOf(a.dtype), b_bytes = k * n * SizeOf(b.dtype);
  const auto a_array = backend.AllocateInput(a_bytes, a_bytes + b_bytes);
  const auto b_array = backend.AllocateInput(b_bytes, a_bytes + b_bytes);
  const auto c_array = backend.Allocate(m * n * SizeOf(c.dtype));
  FillRandom(a_array->host(), a.dtype, m * k, 11);
  FillRandom(b_array->host(), b.dtype, k * n, 12);
  a_array->Upload();
  b_array->Upload();
  const auto arguments = [&](void* (Array::*where)() const) {
    return kw_gemm_args{m,
                        n,
                        k,
                        1,
                        0,
                        a.View((*a_array.*where)(), m, k),
                        b.View((*b_array.*where)(), k, n),
                        c.View((*c_array.*where)(), m, n)};
  };
  const GemmReference reference(arguments(&Array::host));
  const kw_gemm_args args = arguments(&Array::placed);

  std::vector<Result> results;
  std::vector<Contender> contenders;
  results.reserve(kernels.size() * thread_counts.size() + 1);
  double round_us = 0;
  const auto enter = [&](Result& result, auto call) {
    // All ones is NaN in every dtype: it shows an element that is not written, or is read.
    std::memset(c_array->host(), 0xFF, c_array->bytes());
    c_array->Upload();
    contenders.push_back({&result, [&arguments, call] { return call(arguments(&Array::placed)); }});
    round_us += Verify(backend, contenders.back(), [&] {
      c_array->Download();
      return reference.Check();
    });
  };
  for (const int threads : thread_counts) {
    for (const std::string& kernel : kernels) {
      Result& result = results.emplace_back(
          GemmResult(backend.name, kernel, shape, a.Spelling(), b.Spelling(), c.Spelling()));
      result.problem.Number("threads", threads);
      const kw_options options = {automatic ? nullptr : kernel.c_str(), threads, nullptr};
      const char* chosen;
      if (!backend.Accept(backend.api.gemm_choose(&args, &options, &chosen), result)) continue;
      result.kernel = chosen;
      if (automatic) result.details.Raw("library_choice", "true");
      enter(result,
            [&, options](const kw_gemm_args& next) { return backend.api.gemm(&next, &options); });
    }
  }
  if (const auto peer = contenders.empty() ? std::nullopt : backend.PeerFor(args)) {
    Result& result = results.emplace_back(
        GemmResult(backend.name, peer->kernel, shape, a.Spelling(), b.Spelling(), c.Spelling()));
    result.problem.Number("threads", thread_counts[0]);
    result.implementation = peer->implementation;
    enter(result,
          [run = peer->run](const kw_gemm_args& next) { return run(next), kw_status{KW_OK}; });
  }
  timer.Measure(backend, contenders, round_us);
  return results;
}

void PrintTable(const std::vector<Result>& results, GemmShape shape, bool modelled) {
  int width = 0;
  for (const Result& result : results) width = std::max<int>(width, result.kernel.size());
  const auto print = [&](const std::vector<std::string>& cells) {
    std::printf("%-*s %7s  %-11s %14s %14s%s\n", width, cells[0].c_str(), cells[1].c_str(),
                cells[2].c_str(), cells[3].c_str(), cells[4].c_str(),
                cells[5].empty() ? "" : ("  " + cells[5]).c_str());
  };
  const Fields& problem = results[0].problem;
  const std::string operands =
      Join("A=", problem.Get("A"), " B=", problem.Get("B"), " C=", problem.Get("C"));
  std::puts(Join("m=", shape.m, " n=", shape.n, " k=", shape.k, " ",
                 modelled ? "on the NPU's host model: counts, not times" : operands)
                .c_str());
  if (modelled) {
    print({"kernel", "tiles", "status", "bytes_moved", "l1_to_l0_bytes", ""});
  } else {
    print({"kernel", "threads", "status", "median_us", "GFLOP/s", ""});
  }
  for (const Result& result : results) {
    std::vector<std::string> cells = {result.kernel,
                                      modelled ? "-" : result.problem.Get("threads"),
                                      StatusName(result.status),
                                      "-",
                                      "-",
                                      result.reason};
    if (!result.samples_us.empty()) {
      cells[3] = Fixed(result.MedianMicroseconds(), 3);
      cells[4] = Fixed(result.operations / result.MedianMicroseconds() / 1e3, 1);
    } else if (result.status == Status::kPassed) {
      cells[1] = result.details.Get("tiles");
      cells[3] = result.details.Get("bytes_moved");
      cells[4] = result.details.Get("l1_to_l0_bytes");
    }
    print(cells);
  }
  std::fflush(stdout);
}

// The tuner's columns, and then, as it does with its optional ones, ours in alphabetical order.
std::string Csv(const std::vector<Result>& results, int64_t device) {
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
    if (result.implementation != "kernelworks") continue;  // `select` must not choose a peer.
    const bool timed = !result.samples_us.empty();
    text += Join("\n", ++case_id, ",", timed ? Fixed(result.MedianMicroseconds(), 3) : "", ",",
                 device, ",Gemm,", result.kernel);
    for (const std::string& name : columns) text += "," + cell(result, name);
  }
  return text + "\n";
}

int GemmBench(const Flags& flags) {
  const Report report(flags);
  std::string csv_path = flags.Text("output");
  if (flags.Given("output")) {
    if (csv_path.size() < 4 || csv_path.substr(csv_path.size() - 4) != ".csv") csv_path += ".csv";
    CheckWritable(csv_path);
  }
  flags.Choice("accu_dtype", {"fp32"});
  const int64_t device = flags.Integer("device", 0, 0);
  std::vector<GemmShape> shapes;
  for (const int64_t m : flags.Integers("m", 0, 1 << 30)) {
    for (const int64_t n : flags.Integers("n", 0, 1 << 30)) {
      for (const int64_t k : flags.Integers("k", 0, 1 << 30)) shapes.push_back({m, n, k});
    }
  }

  const bool modelled = flags.Choice("backend", {"npu", "cpu", "cuda"}) == 0;
  const auto backend = modelled ? nullptr : OpenBackend(flags.Text("backend"));
  std::vector<Result> all;
  for (const GemmShape shape : shapes) {
    const auto results = modelled ? RunOnNpuModel(flags, shape) : Run(*backend, flags, shape);
    if (report.prints_table() && !all.empty()) std::puts("");
    if (report.prints_table()) PrintTable(results, shape, modelled);
    all.insert(all.end(), results.begin(), results.end());
  }
  if (flags.Given("output")) WriteFile(csv_path, Csv(all, device));
  report.Finish(all, modelled ? HostMachine() : backend->Machine());
  return 0;
}

}  // namespace
}  // namespace kw::bench

int main(int argc, char** argv) {
  using namespace kw::bench;
  return Main(argc, argv, kSummary, kFlags, GemmBench);
}
