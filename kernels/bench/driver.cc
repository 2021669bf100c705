// Verifies and times any operation, on any back end.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <optional>
#include <utility>

#include "kernels/bench/timing.h"
#include "kernels/bench/workload.h"

namespace kw::bench {
namespace {

std::map<std::string, Workload>& Workloads() {
  static std::map<std::string, Workload> workloads;
  return workloads;
}

std::vector<Flag> FlagsOf(const Workload& workload) {
  std::vector<Flag> flags = workload.flags;
  flags.insert(
      flags.end(),
      {{"kernels", workload.usual_kernels, "all, auto for the library's choice, or parts of names"},
       {"kernel", "", "whole names or auto, in place of --kernels; any cache tile will do"},
       {"list", nullptr, "print the kernels' names"},
       {"trace", "", "take the cases from this file, which KERNELWORKS_TRACE wrote"},
       {"backend", "",
        "cpu, cuda, or another whose library lies beside this program (default: cpu)"},
       {"threads", "1", "CPU threads; a list sweeps"},
       {"repetitions", "", "timed samples (default: 9, or as few as 3 for slow cases)"},
       {"sample_ms", "20", "the least length of a sample"},
       {"cold", nullptr, "keep the inputs out of the CPU's caches, as a model's weights are"},
       {"json", "", "write results, with every sample and the machine's details, to this file"},
       {"limits", nullptr, "add the measured peaks of arithmetic and memory to those details"},
       {"format", "table", "table or json"},
       {"interleave", nullptr, "before each sample, print its case and wait for a line of input"},
       {"help", nullptr, "print this text"}});
  return flags;
}

class Runner {
 public:
  Runner(const Workload& workload, const Flags& flags, const Device& device)
      : workload_(workload),
        device_(device),
        timer_(flags),
        thread_counts_(flags.Integers("threads", 1, KW_MAX_THREADS)),
        marks_choice_(flags.Given("kernels") || flags.Given("kernel")) {
    const std::vector<std::string> all = device.Kernels(workload.operation);
    if (flags.Given("kernel")) {
      kernels_ = flags.List("kernel");
      std::replace(kernels_.begin(), kernels_.end(), std::string("auto"), std::string());
    } else if (flags.Text("kernels") == "auto") {
      kernels_ = {""};
    } else {
      for (const size_t index : Matching(all, flags.List("kernels")))
        kernels_.push_back(all[index]);
    }
  }

  // Adds to `done` even when it is interrupted, as far as it came.
  void Run(const Round& round, std::vector<Result>& done) {
    const std::vector<Entry> entries = round();
    results_.clear();
    contenders_.clear();
    round_us_ = 0;
    for (const int threads : thread_counts_) {
      for (const Entry& entry : entries) {
        if (entry.implementation != kOurs) Enter(entry, "", threads);
        for (const std::string& kernel : kernels_) {
          if (entry.implementation == kOurs) Enter(entry, kernel, threads);
        }
      }
    }
    for (const Peer* peer : device_.Peers()) {
      for (const Entry& entry : entries) EnterPeer(entry, peer);
    }
    timer_.Measure(device_, contenders_, round_us_);
    for (const Result& result : results_) {
      if (result.status != Status::kPassed || !result.samples_us.empty()) done.push_back(result);
    }
  }

 private:
  Result& Add(const Entry& entry, const std::string& kernel, int threads) {
    Result& result = results_.emplace_back(Result{workload_.name, device_.backend.name, kernel,
                                                  Fields(entry.fields).Number("threads", threads)});
    result.implementation = entry.implementation;
    result.details = entry.details;
    if (!entry.problem) return result;
    result.operations = entry.problem->operations;
    result.details.Number("bytes", entry.problem->bytes);
    return result;
  }

  void Verify(Result& result, Problem& problem, const std::function<kw_status()>& call) {
    problem.Reset();
    contenders_.push_back({&result, call});
    round_us_ += bench::Verify(device_, contenders_.back(), [&] { return problem.Verify(); });
  }

  void Enter(const Entry& entry, const std::string& kernel, int threads) {
    if (Interruption()) return;
    Result& result = Add(entry, kernel, threads);
    if (!entry.problem) return result.Reject(Status::kUnsupported, entry.reason);
    Problem& problem = *entry.problem;
    const kw_operation operation = workload_.operation;
    const kw_launch launch = device_.Launch(kernel.empty() ? nullptr : kernel.c_str(), threads);
    kw_plan plan = {sizeof plan, nullptr, 0, 0};
    const Library& library = device_.library;
    if (!device_.Accept(library.plan_run(operation, problem.Args(Side::kHost), &launch, &plan),
                        result)) {
      return;
    }
    result.kernel = plan.kernel;
    if (kernel.empty() && marks_choice_) result.details.Flag("library_choice", true);
    Verify(result, problem, [&library, &problem, operation, launch] {
      return library.run(operation, problem.Args(Side::kDevice), &launch);
    });
  }

  void EnterPeer(const Entry& entry, const Peer* peer) {
    if (peer->operation != workload_.operation || contenders_.empty()) return;
    Problem& problem = *entry.problem;
    const auto call = [peer, &problem] { return peer->run(problem.Args(Side::kDevice)); };
    if (call() != KW_OK) {
      if (!std::exchange(noted_, true)) {
        std::fprintf(stderr, "note: no peer: %s\n", device_.library.last_error());
      }
      return;
    }
    Result& result = Add(entry, peer->kernel, thread_counts_[0]);
    result.implementation = peer->implementation;
    Verify(result, problem, call);
  }

  const Workload& workload_;
  const Device& device_;
  const Timer timer_;
  const std::vector<int64_t> thread_counts_;
  const bool marks_choice_;
  std::vector<std::string> kernels_;  // An empty name is the library's choice.
  std::deque<Result> results_;
  std::vector<Contender> contenders_;
  double round_us_ = 0;
  bool noted_ = false;
};

int Benchmark(const Workload& workload, const std::vector<std::string>& words) {
  const Flags flags(FlagsOf(workload), words);
  const Report report(flags);
  const auto presenter =
      workload.presenter ? workload.presenter(flags) : std::make_unique<Presenter>();
  std::vector<std::function<void(std::vector<Result>&)>> steps;
  std::optional<Device> device;
  const std::string backend = flags.Text("backend");
  if (const auto model = workload.models.find(backend); model != workload.models.end()) {
    for (const auto& run : model->second(flags)) {
      steps.push_back([run](std::vector<Result>& done) { done = run(); });
    }
  } else {
    using Purpose = Device::Purpose;
    device.emplace(backend, flags.Given("cold") ? Purpose::kTimingCold : Purpose::kTiming);
    if (flags.Given("list")) {
      for (const std::string& name : device->Kernels(workload.operation)) Print(name);
      return 0;
    }
    std::vector<std::vector<std::string>> calls(1);
    if (flags.Given("trace")) {
      calls = FlagsOfCalls(flags.Text("trace"), workload, device->backend.name);
    }
    for (std::vector<std::string> call : calls) {
      call.insert(call.end(), words.begin(), words.end());
      const Flags both(FlagsOf(workload), call);
      const auto runner = std::make_shared<Runner>(workload, both, *device);
      for (const Round& round : workload.rounds(both, *device)) {
        steps.push_back([runner, round](std::vector<Result>& done) { runner->Run(round, done); });
      }
    }
  }
  const Fields machine = device ? device->Machine(flags.Given("limits")) : HostMachine();

  // What was measured is kept, whatever happens to a later round.
  std::vector<Result> all;
  std::exception_ptr failure;
  for (size_t step = 0; step < steps.size() && !Interruption() && !failure; ++step) {
    std::vector<Result> done;
    try {
      steps[step](done);
    } catch (...) {
      failure = std::current_exception();
    }
    if (report.prints_table() && !done.empty()) presenter->Show(done);
    all.insert(all.end(), done.begin(), done.end());
  }
  const int status = all.empty() ? 0 : presenter->Finish(all, report.prints_table());
  if (!all.empty()) report.Write(all, machine);
  if (Interruption()) return 0;
  if (failure) std::rethrow_exception(failure);
  RequireSuccess(all);
  return status;
}

int WithoutOperation(const std::string& word) {
  constexpr std::string_view kFind = "--find=";
  std::string names;
  for (const auto& [name, workload] : Workloads()) names += (names.empty() ? "" : ", ") + name;
  if (word.rfind(kFind, 0) == 0)
    return Device(word.substr(kFind.size()), Device::Purpose::kTiming), 0;
  if (word != "--help") throw UsageError("the first argument must be one of ", names);
  Print("usage: kernel_bench OPERATION [--key=value ...]\n\nOPERATION is one of " + names +
        ".\nEach has a --help of its own.\n\n--find=BACKEND alone exits with 3 if that back end "
        "cannot run here.");
  return 0;
}

}  // namespace

AddWorkload::AddWorkload(Workload workload) { Workloads().emplace(workload.name, workload); }

int RunDriver(int argc, char** argv, const char* operation) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const std::string path = argv[0], program = path.substr(path.rfind('/') + 1);
  return RunProgram(program, [&] {
    const std::string name = operation ? operation : words.empty() ? "" : words[0];
    const auto found = Workloads().find(name);
    if (found == Workloads().end()) return WithoutOperation(name);
    if (!operation) words.erase(words.begin());
    const std::vector<Flag> known = FlagsOf(found->second);
    const Flags flags(known, words);
    if (!flags.Given("help")) return Benchmark(found->second, words);
    PrintHelp(operation ? program : program + " " + name, found->second.summary, known);
    return 0;
  });
}

}  // namespace kw::bench
