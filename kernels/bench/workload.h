// What an operation tells the benchmark driver: its flags, and the problems that they ask for.
#pragma once

#include <map>

#include "kernels/bench/problem.h"

namespace kw::bench {

struct Entry {
  std::shared_ptr<Problem> problem;  // Null if the case cannot be made, for `reason`.
  Fields fields;                     // Of its case, but for the threads.
  Fields details = {};
  std::string implementation = kOurs;  // Any other is a reference, on the library's own choice.
  std::string reason = "";
};

// Entries that take turns, so that their ratios are fair. They are made when their time comes.
using Round = std::function<std::vector<Entry>()>;

// Shows results as they come. By default, a table for each case with a row for each kernel.
class Presenter {
 public:
  virtual ~Presenter() = default;

  virtual void Show(const std::vector<Result>& round);
  // Once, also after a failure. Returns the exit status that it asks for.
  virtual int Finish(const std::vector<Result>& /*all*/, bool /*shown*/) { return 0; }

 private:
  bool first_ = true;
};

// Imitates a back end that has no library here. Its results have counts and no times.
using Model = std::vector<std::function<std::vector<Result>()>> (*)(const Flags& flags);

struct Workload {
  kw_operation operation;
  const char *name, *summary;
  std::vector<Flag> flags;
  // Reads every flag before it returns, so that a mistake costs no waiting.
  std::vector<Round> (*rounds)(const Flags& flags, const Device& device);
  const char* usual_kernels = "auto";
  std::unique_ptr<Presenter> (*presenter)(const Flags& flags) = nullptr;
  std::map<std::string, Model> models = {};
  // Turns the fields of a traced call's case into flags, where they are not named alike.
  Fields (*flags_of)(const Fields& call) = nullptr;
};

// A static one of these adds a workload to the driver.
struct AddWorkload {
  explicit AddWorkload(Workload workload);
};

// The fields that the library gives a problem's case, without those that it leaves open.
template <class Op>
Fields CaseOf(Problem& problem) {
  return Op::CaseOf(Op::Validated(problem.Args(Side::kHost))).Decided();
}

kw_dtype ParseDtype(const std::string& flag, const std::string& text, DtypeSet allowed);
// A list of them, or the back end's usual one.
std::vector<kw_dtype> DtypesOf(const Flags& flags, const Device& device, DtypeSet allowed);

// Every combination of these flags' lists. The last changes fastest.
std::vector<std::vector<int64_t>> Shapes(const Flags& flags, const std::vector<std::string>& names,
                                         int64_t least);

// For each distinct call of this workload and back end in the trace, the flags that repeat it.
std::vector<std::vector<std::string>> FlagsOfCalls(const std::string& path,
                                                   const Workload& workload, const char* backend);

// The whole of a benchmark's main. With no `operation`, the first argument names it.
int RunDriver(int argc, char** argv, const char* operation);

}  // namespace kw::bench
