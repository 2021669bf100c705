// One query at a time, for the few that tiles get wrong.
//
// A tile multiplies a hidden value by a weight of 0, which does not cancel an infinity. And its
// backward pass finds the weights from the LSE, of which fp32 keeps too little when it is huge.
#pragma once

#include <vector>

#include "kernels/ops/attention/cpu/grid.h"

namespace kw::cpu {

class LoneQuery {
 public:
  // Takes the softmax of the tile's query number `row`.
  LoneQuery(const Grid& grid, const AttentionTools& tools, QueryTile tile, int64_t row);

  void StoreOut() const;
  // Stores the gradient of q, and adds to the group's sums for k, less the scale, and for v.
  void Differentiate(const AttentionBackward::Args& args, const kw_matrix& d_k,
                     const kw_matrix& d_v) const;

 private:
  struct Key {
    int64_t index;
    double weight;
    float slope;  // Of the softcap.
  };

  void Score(int64_t key);
  std::vector<float> OwnRow(const kw_tensor& tensor, int64_t size) const;
  // Valid until the next call.
  const float* RowOfKey(const kw_tensor& tensor, int64_t key, int64_t size) const;
  void Add(const float* row, int64_t size, float factor, const kw_matrix& to) const;

  const Grid& grid_;
  const Attention::Args& args_;
  const AttentionTools& tools_;
  const QueryTile tile_;
  const std::vector<float> q_;
  mutable std::vector<float> room_;
  std::vector<Key> keys_;  // Those with a weight.
};

// Computes again each row of the tile's output that is not finite.
void MendOutput(const Grid& grid, const AttentionTools& tools, const QueryTile& tile);

}  // namespace kw::cpu
