#pragma once

#include <array>

#include "kernels/runtime/checks.h"
#include "kernels/runtime/fields.h"
#include "kernels/runtime/kernel.h"

namespace kw {

// An argument that a call may leave out. Only a kernel that names it gets a call that uses it.
template <class Args>
struct Option {
  const char* name;
  bool (*is_used)(const Args& args);
};

// The number of an operation that kernelworks.h does not list. It is the same in every library.
constexpr kw_operation NumberFor(std::string_view name) {
  uint32_t hash = 2166136261;
  for (const char letter : name) hash = (hash ^ uint8_t(letter)) * 16777619;
  return hash >> 2 | 1 << 30;
}

// An operation is a type that derives from this, is given to KW_ADD_OPERATION, and declares:
//
//   kName               its name in results and selections
//   kId                 its number in the C ABI: NumberFor(kName), unless kernelworks.h has one
//   Args                the arguments, as kernels see them
//   kOptions            an array of at most 32 Option<Args>, if it has any
//   Validated(given)    Args from the caller's struct, with defaults filled in; reads no tensor
//   IsEmpty(args)       whether there is nothing to write
//   TypesOf(args)       the types that a kernel must take
//   CaseOf(args)        the fields that tell one case from another, in benchmarks and selections
//   FormOf(args)        if its benchmark needs more than those and the options to repeat a call
struct Operation {
  struct AnyArgs {
    template <class Args>
    AnyArgs(const Args&) {}
  };
  static constexpr std::array<Option<AnyArgs>, 0> kOptions = {};

  static Fields FormOf(AnyArgs) { return {}; }
  // The size of a result whose layout is the library's own.
  static size_t ResultBytes(AnyArgs) { return 0; }
};

}  // namespace kw
