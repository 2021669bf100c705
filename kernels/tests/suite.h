// The conformance suite: every kernel of any back end's library, against double precision.
//
// An operation lists only cases that the docs say a kernel takes, so any refusal is a failure.
#pragma once

#include <optional>
#include <utility>

#include "kernels/bench/problem.h"
#include "kernels/runtime/random.h"

namespace kw::test {

using bench::Device;
using bench::Problem;
using bench::Side;

// A kernel, as its name describes it.
struct Subject {
  bool Has(const std::string& word) const;
  // The dtype in its name, if there is one.
  std::optional<kw_dtype> dtype() const;

  std::string name;
  bool on_device;
  bool small;  // Leave out what would take an emulator minutes.
};

struct Case {
  std::string name;
  std::function<std::unique_ptr<Problem>(const Device&)> make;
  // Given for a call that must fail. `spoil` changes the operation's struct.
  kw_status status = KW_OK;
  std::string message = "";
  std::function<void(void* args, Problem& problem)> spoil = nullptr;
  bool no_wait = false;
};

// A static one of these adds an operation to the suite. Its first case also serves the checks that
// all operations share, and should be large enough for threads.
struct AddCases {
  AddCases(kw_operation operation, std::vector<Case> (*cases)(const Subject&));
};

// A case that makes `Made(device, parts...)`.
template <class Made, class... Parts>
Case Making(std::string name, Parts... parts) {
  return {name, [=](const Device& device) { return std::make_unique<Made>(device, parts...); }};
}

// `valid`, changed by spoil(Args&, Problem&).
template <class Args, class Spoil>
Case Failing(Case valid, std::string name, kw_status status, std::string message, Spoil spoil) {
  return {"refuses_" + name, valid.make, status, message,
          [=](void* args, Problem& problem) { spoil(*static_cast<Args*>(args), problem); }};
}

inline int64_t OneOf(Random& random, std::initializer_list<int64_t> values) {
  return values.begin()[random.Below(values.size())];
}

// Differs between kernels, and is the same in every run.
Random RandomFor(const Subject& subject);

}  // namespace kw::test
