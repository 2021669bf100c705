#pragma once

#include <climits>
#include <functional>
#include <string>

#include "kernels/runtime/backend.h"
#include "kernels/runtime/dtype.h"

namespace kw {

constexpr kw_dtype kNoAccumulator = -1;

// The fitness of a kernel that runs only by name, or by a selection.
constexpr int kOnlyOnRequest = INT_MIN;

// The types that a call has, or those that a kernel takes. `a` and `b` are a product's operands,
// and a weight is `b`.
struct Types {
  DtypeSet a, b;
  kw_dtype accumulator;
  DtypeSet results;
};

// One bit for each of an operation's kOptions.
using OptionSet = uint32_t;

struct AnyKernel;
// Makes the kernel of a name, if that differs from one that was built only in what is data. Null
// for any other name. Throws kw::Error if there can be no such kernel.
using Retiler = std::function<AnyKernel*(const std::string& name)>;

// What the registry knows of any kernel. It refuses by all of these on the kernel's behalf.
struct AnyKernel {
  AnyKernel(const char* name, Types types, Features needs)
      : name(name), types(types), needs(needs) {}
  virtual ~AnyKernel() = default;

  const char* const name;
  const Types types;
  const Features needs;
  // The registry sets these. A spare kernel was built for a selection's rows, and is the default
  // only where no other will do.
  OptionSet options = 0;
  bool is_spare = false;
};

// One generated instance of an operation. It is given only arguments that passed validation.
template <class Op>
struct Kernel : AnyKernel {
  using AnyKernel::AnyKernel;
  using Operation = Op;
  using Args = typename Op::Args;

  // Why this kernel cannot take these arguments, or null if it can.
  virtual const char* Refusal(const Args&) const { return nullptr; }
  // The fittest kernel is the default; among equals, the first in the search space.
  virtual int Fitness(const Args&) const { return 0; }
  virtual size_t WorkspaceBytes(const Args&, const kw_launch&) const { return 0; }
  // A workspace in `launch` is large enough. Throws kw::Error.
  virtual void Run(const Args& args, const kw_launch& launch) const = 0;
};

}  // namespace kw
