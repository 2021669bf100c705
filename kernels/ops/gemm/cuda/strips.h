#pragma once

#include <cstdint>

namespace kw::cuda {

struct GridPlace {
  int down, across;
};

// The place of number `index` when a grid is walked in strips of 8 rows, column by column. Tiles
// that run together then share their operands in the L2 cache. The last strip may be thinner.
constexpr GridPlace PlaceInStrips(uint32_t index, uint32_t rows, uint32_t columns) {
  const uint32_t top = index / columns / 8 * 8, height = rows - top < 8 ? rows - top : 8;
  const uint32_t within = index - top * columns;
  return {int(top + within % height), int(within / height)};
}

}  // namespace kw::cuda
