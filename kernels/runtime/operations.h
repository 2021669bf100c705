// The table of operations.
#ifndef KERNELS_RUNTIME_OPERATIONS_H_
#define KERNELS_RUNTIME_OPERATIONS_H_

#include <tuple>

#include "kernels/attention/op.h"
#include "kernels/gemm/op.h"
#include "kernels/linear/op.h"

namespace kw {

using Operations =
    std::tuple<Gemm, Attention, AttentionBackward, SelectBlocks, Linear, PackWeight, GroupedMatmul>;

// Calls `body` with a value of the operation's type. Returns false if there is no such operation.
template <class Body>
bool WithOperation(kw_operation id, const Body& body) {
  return std::apply([&](auto... op) { return ((op.kId == id && (body(op), true)) || ...); },
                    Operations{});
}

}  // namespace kw

#endif  // KERNELS_RUNTIME_OPERATIONS_H_
