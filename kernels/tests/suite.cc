#include "kernels/tests/suite.h"

#include <algorithm>
#include <cfenv>
#include <future>
#include <map>
#include <set>
#include <thread>

namespace kw::test {
namespace {

using bench::Flags;
using bench::Print;

const std::vector<bench::Flag> kFlags = {
    {"backend", "", "the library to test (default: the one that is linked in)"},
    {"only", "", "parts of tests' names, in a list"},
    {"require", "", "parts of kernels' names; each must have kernels, and none may be skipped"},
    {"small", nullptr, "leave out what would take an emulator minutes"},
    {"list", nullptr, "print the kernels' names, and run nothing"},
    {"help", nullptr, "print this text"}};

// The refusals that are about the machine, and not about the arguments.
constexpr const char* kAbsentHardware[] = {"lacks its instruction set",
                                           "KERNELWORKS_MAX_ISA rules out", "need a GPU of",
                                           "too little shared memory", "for another chip"};

struct Skip {
  std::string reason;
};

bool Holds(const std::string& text, const std::string& part) {
  return text.find(part) != text.npos;
}

void Expect(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error(failure);
}

auto& Operations() {
  static std::map<kw_operation, std::vector<Case> (*)(const Subject&)> operations;
  return operations;
}

// As PyTorch's set_flush_denormal, or a library built with -ffast-math, leaves a thread.
class OddFloatingPoint {
 public:
  OddFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetround(FE_TOWARDZERO);
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
  }
  ~OddFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

// One kernel on one problem.
class Trial {
 public:
  Trial(const Device& device, kw_operation operation, const std::string& kernel, const Case& given)
      : device_(device),
        library_(device.library),
        operation_(operation),
        launch_(Waiting(device.Launch(kernel.c_str()), given)),
        case_(given),
        problem_(given.make(device)) {
    if (Plan(launch_).kernel) return;
    const std::string reason = library_.last_error();
    for (const char* absent : kAbsentHardware) {
      if (Holds(reason, absent)) throw Skip{reason};
    }
    Expect(false, "refused: " + reason);
  }

  void IsRight() {
    if (case_.status != KW_OK) {
      void* const args = const_cast<void*>(problem_->Args(Side::kDevice));
      case_.spoil(args, *problem_);
      return ExpectError(library_.run(operation_, args, &launch_), case_.status, case_.message);
    }
    RunAndVerify(launch_);
    if (device_.services) return;
    const std::string bits = problem_->OutputBytes();
    kw_launch launch = launch_;
    launch.threads = 3;
    const bench::Memory workspace(device_, RoundUp(Plan(launch).workspace_bytes, 64));
    launch.workspace = workspace.At(Side::kDevice);
    launch.workspace_bytes = workspace.bytes();
    problem_->Reset();
    {
      const OddFloatingPoint odd;
      Run(launch);
    }
    Expect(problem_->OutputBytes() == bits,
           "the bits change with three threads, a workspace of NaN and flushed subnormals");
  }

  void IsRightByDefault() { RunAndVerify(Waiting(device_.Launch(), case_)); }

  void UsesAWorkspace() {
    kw_launch launch = launch_;
    const size_t bytes = Plan(launch).workspace_bytes;
    const bench::Memory workspace(device_, RoundUp(bytes + 1, 64));
    launch.workspace = workspace.At(Side::kDevice);
    launch.workspace_bytes = bytes;
    RunAndVerify(launch);
    if (bytes == 0) return;
    workspace.Download();
    const char* const used = workspace.At(Side::kHost);
    Expect(std::count(used, used + bytes, char(0xFF)) < int64_t(bytes), "it was not used");
    --launch.workspace_bytes;
    ExpectError(library_.run(operation_, problem_->Args(Side::kDevice), &launch),
                KW_INVALID_ARGUMENT, "workspace: ");
  }

  // As a program built against a later header would call.
  void TakesALongerStruct() {
    problem_->Reset();
    const auto* const args = static_cast<const size_t*>(problem_->Args(Side::kDevice));
    std::vector<size_t> longer(args, args + *args / sizeof *args);
    longer.push_back(1);
    longer[0] += sizeof *args;
    ExpectError(library_.run(operation_, longer.data(), &launch_), KW_UNSUPPORTED, "newer than");
    longer.back() = 0;
    library_.Check(library_.run(operation_, longer.data(), &launch_));
    Verify();
    longer[0] = 0;
    ExpectError(library_.run(operation_, longer.data(), &launch_), KW_INVALID_ARGUMENT, "size");
  }

  // The pool brings more threads than were asked for.
  void RunsOnTheCallersPool() {
    kw_launch launch = launch_;
    int calls = 0;
    launch.threads = 2;
    launch.pool = {[](void* count, int32_t, void (*work)(void*), void* job) {
                     ++*static_cast<int*>(count);
                     std::thread others[] = {std::thread(work, job), std::thread(work, job),
                                             std::thread(work, job)};
                     for (std::thread& thread : others) thread.join();
                   },
                   &calls, 0};
    RunAndVerify(launch);
    Expect(calls > 0, "the pool was not called");
  }

  void ServesSeveralCallers() {
    std::vector<Trial> trials;
    for (int i = 0; i < 3; ++i) trials.emplace_back(device_, operation_, launch_.kernel, case_);
    std::vector<std::thread> callers;
    for (Trial& trial : trials)
      callers.emplace_back([&] { trial.Run(device_.Launch(launch_.kernel, 3)); });
    for (std::thread& caller : callers) caller.join();
    for (Trial& trial : trials) trial.Verify();
  }

  void IsReplayed() {
    problem_->Reset();
    library_.Check(device_.services->replay(
        [](void* self) {
          Trial& trial = *static_cast<Trial*>(self);
          return trial.library_.run(trial.operation_, trial.problem_->Args(Side::kDevice),
                                    &trial.launch_);
        },
        this));
    Verify();
  }

  // One that has made no call to the device's runtime, as PyTorch's autograd threads.
  void RunsOnANewThread() {
    problem_->Reset();
    std::async(std::launch::async, [&] { Run(launch_); }).get();
    Verify();
  }

  void RefusesHostMemory() {
    ExpectError(library_.run(operation_, problem_->Args(Side::kHost), &launch_),
                KW_INVALID_ARGUMENT, "the pointer is to host memory");
  }

 private:
  static kw_launch Waiting(kw_launch launch, const Case& given) {
    launch.no_wait = given.no_wait;
    return launch;
  }
  kw_plan Plan(const kw_launch& launch) {
    kw_plan plan = {sizeof plan, nullptr, 0, 0};
    library_.plan_run(operation_, problem_->Args(Side::kDevice), &launch, &plan);
    return plan;
  }
  void Run(const kw_launch& launch) {
    library_.Check(library_.run(operation_, problem_->Args(Side::kDevice), &launch));
  }
  void Verify() {
    const std::string fault = problem_->Verify();
    Expect(fault.empty(), fault);
  }
  void RunAndVerify(const kw_launch& launch) {
    problem_->Reset();
    Run(launch);
    Verify();
  }
  void ExpectError(kw_status status, kw_status expected, const std::string& part) const {
    const std::string message = status == KW_OK ? "" : library_.last_error();
    Expect(status == expected && Holds(message, part),
           Join("expected status ", expected, " with '", part, "', and got ", status, " with '",
                message, "'"));
  }

  const Device& device_;
  const Library& library_;
  const kw_operation operation_;
  const kw_launch launch_;
  const Case& case_;
  std::unique_ptr<Problem> problem_;
};

class Suite {
 public:
  explicit Suite(const Flags& flags)
      : flags_(flags), device_(flags.Text("backend"), Device::Purpose::kTesting) {}

  int List() const {
    std::set<std::string> listed;
    for (const auto& [operation, cases_of] : Operations()) {
      for (const std::string& kernel : device_.Kernels(operation)) {
        if (listed.insert(kernel).second) Print(kernel);
      }
    }
    return 0;
  }

  int Run() {
    for (const auto& [operation, cases_of] : Operations()) {
      std::map<std::string, bool> families;
      for (const std::string& kernel : device_.Kernels(operation)) {
        const std::vector<Case> cases =
            cases_of({kernel, device_.services != nullptr, flags_.Given("small")});
        const int passed = passed_;
        for (const Case& each : cases) Try(operation, kernel, each, each.name, &Trial::IsRight);
        // What does not depend on the tile is checked once for each family.
        const std::string family = kernel.substr(0, kernel.find('_', kernel.find('_') + 1) + 4);
        if (passed_ == passed && !flags_.Given("only")) continue;
        if (!std::exchange(families[family], true)) TryTheAbi(operation, kernel, cases);
      }
    }
    for (const std::string& part : flags_.Given("require") ? flags_.List("require") : Names{}) {
      const auto holds = [&](const std::string& name) { return Holds(name, part); };
      if (std::any_of(ran_.begin(), ran_.end(), holds) &&
          std::none_of(skipped_.begin(), skipped_.end(), holds)) {
        continue;
      }
      Print(Join("FAIL require/", part, ": it has no kernel, or one was skipped"));
      ++failed_;
    }
    if (passed_ + failed_ + skipped_.size() == 0)
      throw bench::UsageError("no test has such a name");
    Print(Join(passed_, " passed, ", skipped_.size(), " skipped, ", failed_, " failed"));
    return failed_ ? 1 : passed_ ? 0 : 3;
  }

 private:
  using Names = std::vector<std::string>;

  void TryTheAbi(kw_operation operation, const std::string& kernel,
                 const std::vector<Case>& cases) {
    const Case& first = cases[0];
    Try(operation, kernel, first, "workspace", &Trial::UsesAWorkspace);
    Try(operation, kernel, first, "longer_struct", &Trial::TakesALongerStruct);
    if (device_.services) {
      Try(operation, kernel, first, "replay", &Trial::IsReplayed);
      Try(operation, kernel, first, "new_thread", &Trial::RunsOnANewThread);
      Try(operation, kernel, first, "host_memory", &Trial::RefusesHostMemory);
    } else {
      Try(operation, kernel, first, "callers_pool", &Trial::RunsOnTheCallersPool);
      Try(operation, kernel, first, "several_callers", &Trial::ServesSeveralCallers);
    }
    for (size_t index = 0; index < cases.size(); index += 3) {
      if (cases[index].status != KW_OK) continue;
      Try(operation, kernel, cases[index], "by_default_" + cases[index].name,
          &Trial::IsRightByDefault);
    }
  }

  void Try(kw_operation operation, const std::string& kernel, const Case& given,
           const std::string& test, void (Trial::*check)()) {
    const std::string name = kernel + "/" + test;
    const Names parts = flags_.List("only");
    if (bench::Interruption() || std::count(skipped_.begin(), skipped_.end(), kernel) ||
        std::none_of(parts.begin(), parts.end(), [&](auto& part) { return Holds(name, part); })) {
      return;
    }
    try {
      (Trial(device_, operation, kernel, given).*check)();
      Print("PASS " + name);
      ++passed_;
      ran_.push_back(kernel);
    } catch (const Skip& skip) {
      Print("SKIP " + skip.reason);
      skipped_.push_back(kernel);
    } catch (const std::exception& error) {
      Print(Join("FAIL ", name, ": ", error.what()));
      ++failed_;
    }
  }

  const Flags& flags_;
  const Device device_;
  int passed_ = 0, failed_ = 0;
  Names ran_, skipped_;
};

}  // namespace

bool Subject::Has(const std::string& word) const { return Holds(name + "_", "_" + word + "_"); }

// The first, as in cpu_linear_int8_avx512_vnni.
std::optional<kw_dtype> Subject::dtype() const {
  for (const std::string& word : bench::Split(name, '_')) {
    for (kw_dtype dtype = 0; NameOf(dtype); ++dtype) {
      if (word == NameOf(dtype)) return dtype;
    }
  }
  return std::nullopt;
}

AddCases::AddCases(kw_operation operation, std::vector<Case> (*cases)(const Subject&)) {
  Operations()[operation] = cases;
}

Random RandomFor(const Subject& subject) {
  uint64_t seed = 0;
  for (const char letter : subject.name) seed = 31 * seed + letter;
  return Random(seed);
}

}  // namespace kw::test

// Exits 0 if all passed, 1 if any failed, and 3 if there is no hardware to test.
int main(int argc, char** argv) {
  using namespace kw;
  return bench::RunProgram("conformance", [&] {
    const bench::Flags flags(test::kFlags, {argv + 1, argv + argc});
    if (!flags.Given("help"))
      return flags.Given("list") ? test::Suite(flags).List() : test::Suite(flags).Run();
    bench::PrintHelp("conformance", "Tests every kernel of a library.", test::kFlags);
    return 0;
  });
}
