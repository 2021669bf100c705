#ifndef KERNELS_RUNTIME_OPERATION_H_
#define KERNELS_RUNTIME_OPERATION_H_

#include "kernels/runtime/checks.h"
#include "kernels/runtime/fields.h"
#include "kernels/runtime/kernel.h"

namespace kw {

// An operation is a type that derives from this, and declares:
//
//   kId, kName          its value in the C ABI, and its name in results and selections
//   Args                the arguments, as kernels see them
//   Validated(given)    Args from the caller's struct, with defaults filled in; reads no tensor
//   IsEmpty(args)       whether there is nothing to write
//   TypesOf(args)       the types that a kernel must take
//   CaseOf(args)        the fields that tell one case from another, in benchmarks and selections
struct Operation {
  // The size of a result whose layout is the library's own.
  template <class Args>
  static size_t ResultBytes(const Args&) {
    return 0;
  }
};

}  // namespace kw

#endif  // KERNELS_RUNTIME_OPERATION_H_
