#pragma once

#include <array>

#include "kernels/runtime/error.h"
#include "kernels/runtime/numbers.h"

namespace kw::ops {

// The rows and columns of blocks that cover the queries and keys.
inline std::array<int64_t, 2> BlockGrid(int64_t s_q, int64_t s_kv,
                                        const std::array<int64_t, 2>& block_shape) {
  for (const int64_t side : block_shape) {
    Require(side >= KW_MIN_BLOCK_SIDE && side <= KW_MAX_BLOCK_SIDE,
            "block_shape: each side must be from ", KW_MIN_BLOCK_SIDE, " to ", KW_MAX_BLOCK_SIDE,
            ", and one is ", side);
  }
  return {CeilDiv(s_q, block_shape[0]), CeilDiv(s_kv, block_shape[1])};
}

}  // namespace kw::ops
