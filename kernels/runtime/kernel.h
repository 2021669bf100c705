#ifndef KERNELS_RUNTIME_KERNEL_H_
#define KERNELS_RUNTIME_KERNEL_H_

#include <climits>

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

// What the registry knows of any kernel. It refuses by all of these on the kernel's behalf.
struct AnyKernel {
  AnyKernel(const char* name, Types types, Features needs)
      : name(name), types(types), needs(needs) {}
  virtual ~AnyKernel() = default;

  const char* const name;
  const Types types;
  const Features needs;
  OptionSet options = 0;  // Registry::Add sets it.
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

#endif  // KERNELS_RUNTIME_KERNEL_H_
