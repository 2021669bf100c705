// A product in its operands' own type, finished while each tile is in registers.
#pragma once

#include "kernels/cpu/kernel.h"
#include "kernels/ops/gemm/cpu/tiles.h"
#include "kernels/ops/gemm/op.h"

namespace kw::cpu {

// c = activation(alpha * a * b * scales + bias + beta * c). The rows of C are contiguous.
struct Layer {
  Product product;
  bool b_is_packed = false;
  kw_vector row_scales = {}, column_scales = {}, bias = {};
  kw_activation activation = KW_IDENTITY;

  // As PartOf. If B is packed, `column` starts a panel.
  Layer Part(int64_t row, int64_t column, int64_t rows, int64_t columns) const;
};

// Values `first` to `first + count` of a vector, as fp32 in `to`. Null if the vector is absent.
const float* Widened(const Isa& isa, const kw_vector& vector, int64_t first, int64_t count,
                     float* to);

// On the calling thread. The order of a sum depends on K alone, so no part changes a bit.
void MultiplyFused(const Instance& instance, const FusedTile& tile, const Layer& layer,
                   Arena& arena);

}  // namespace kw::cpu
