// What the operations and kernels of an operator list share. The generator writes the rest.
#pragma once

#include "kernels/runtime/api.h"
#include "kernels/runtime/formula.h"
#include "kernels/runtime/view.h"

namespace kw {

// Its struct is not public: only its generated binding calls it, and that has checked the tensors.
template <class Struct>
struct ListedOperation : Operation {
  using Args = Struct;
  static constexpr Types kTypes = {0, 0, kNoAccumulator, 0};

  static Args Validated(const void* given) { return ReadSized<Args>("args", given, sizeof(Args)); }
  // Never, so that a kernel's name and its `takes` are judged even then.
  static bool IsEmpty(const Args&) { return false; }
  static Types TypesOf(const Args&) { return kTypes; }
};

// What an instance's `takes`, `workspace`, `grid`, `block` and `shared` come to on a call.
struct Demands {
  int64_t workspace, grid, block, shared;
};

template <class Op>
struct ListedInstance {
  const char* name;
  const char* (*refusal)(const typename Op::Args& args);
  Demands (*demands)(const typename Op::Args& args);
};

}  // namespace kw
