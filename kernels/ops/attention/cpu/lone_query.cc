#include "kernels/ops/attention/cpu/lone_query.h"

#include <algorithm>

namespace kw::cpu {

LoneQuery::LoneQuery(const Grid& grid, const AttentionTools& tools, QueryTile tile, int64_t row)
    : grid_(grid),
      args_(grid.args),
      tools_(tools),
      tile_{tile.batch, tile.head, {tile.queries.first + row, tile.queries.first + row + 1}},
      q_(OwnRow(args_.q, args_.head_size)),
      room_(Max(args_.head_size, args_.v_head_size)) {
  const Span seen = KeysInSight(args_, tile_.batch, tile_.queries.first);
  grid.ForEachChunk(tile_, seen, [&](int64_t chunk) {
    const Span keys = grid.KeysOf(chunk) & seen;
    const kw_matrix mask = MaskOf(args_, tile_, keys.first);
    for (int64_t key = keys.first; key < keys.end; ++key) {
      if (!mask.data || IntegerAt(mask, 0, key - keys.first)) Score(key);
    }
  });
  double highest = -INFINITY, sum = 0;
  for (const Key& key : keys_) highest = std::max(highest, key.weight);
  for (Key& key : keys_) sum += key.weight = std::exp(key.weight - highest);
  const auto weightless = [](const Key& key) { return key.weight == 0; };
  keys_.erase(std::remove_if(keys_.begin(), keys_.end(), weightless), keys_.end());
  for (Key& key : keys_) key.weight /= sum;
}

// In fp32, as the tiles do, so that a huge bias swallows the score in both.
void LoneQuery::Score(int64_t key) {
  float bias = 0;
  if (args_.bias.data) {
    const kw_matrix at =
        From(HeadOf(args_.bias, tile_.batch, tile_.head), tile_.queries.first, key);
    if (at.dtype == KW_BOOL && !IntegerAt(at, 0, 0)) return;
    if (at.dtype != KW_BOOL)
      bias = WithFloat(at.dtype, at.data, [](auto* x) { return ToFloat(*x); });
    if (bias == -INFINITY) return;
  }
  const int64_t size = args_.head_size;
  float score = args_.scale * tools_.leaves.dot(q_.data(), RowOfKey(args_.k, key, size), size);
  const float tanh = args_.softcap ? std::tanh(score / args_.softcap) : 0;
  if (args_.softcap) score = args_.softcap * tanh;
  score += bias;
  if (score != -INFINITY) keys_.push_back({key, score, 1 - tanh * tanh});
}

std::vector<float> LoneQuery::OwnRow(const kw_tensor& tensor, int64_t size) const {
  std::vector<float> row(size);
  tools_.isa.Load(grid_.RowsOf(tensor, tile_), 1, size, row.data(), 0);
  return row;
}

const float* LoneQuery::RowOfKey(const kw_tensor& tensor, int64_t key, int64_t size) const {
  const int64_t group = tile_.batch * args_.kv_heads + tile_.head / grid_.heads_per_group;
  kw_matrix row;
  grid_.ForEachPage(tensor, group, {key, key + 1},
                    [&](int64_t, kw_matrix found, int64_t) { row = found; });
  if (row.dtype == KW_FP32) return static_cast<const float*>(row.data);
  tools_.isa.Load(row, 1, size, room_.data(), 0);
  return room_.data();
}

void LoneQuery::Add(const float* row, int64_t size, float factor, const kw_matrix& to) const {
  tools_.isa.store(row, 0, 1, size, factor, 1, to);
}

void LoneQuery::StoreOut() const {
  const int64_t size = args_.v_head_size;
  std::vector<float> out(size);
  for (const Key& key : keys_) {
    Add(RowOfKey(args_.v, key.index, size), size, key.weight, {out.data(), KW_FP32, 0, 1});
  }
  tools_.isa.store(out.data(), 0, 1, size, 1, 0, grid_.RowsOf(args_.out, tile_));
}

void LoneQuery::Differentiate(const AttentionBackward::Args& args, const kw_matrix& d_k,
                              const kw_matrix& d_v) const {
  const int64_t d = args.head_size, dv = args.v_head_size;
  const std::vector<float> d_out = OwnRow(args.d_out, dv);
  // From these same products and not from the rounded `out`, so that a weight of 1 leaves exactly
  // 0.
  std::vector<float> of_weights, d_q(d);
  double mean = 0;
  for (const Key& key : keys_) {
    of_weights.push_back(tools_.leaves.dot(d_out.data(), RowOfKey(args.v, key.index, dv), dv));
    mean += key.weight * of_weights.back();
  }
  const double of_lse = args.d_lse ? args.d_lse[grid_.IndexOf(tile_)] : 0;
  for (size_t i = 0; i < keys_.size(); ++i) {
    const Key& key = keys_[i];
    const float of_score = key.weight * (of_weights[i] - mean + of_lse) * key.slope;
    Add(RowOfKey(args.k, key.index, d), d, of_score, {d_q.data(), KW_FP32, 0, 1});
    Add(q_.data(), d, of_score, From(d_k, key.index, 0));
    Add(d_out.data(), dv, key.weight, From(d_v, key.index, 0));
  }
  tools_.isa.store(d_q.data(), 0, 1, d, args.scale, 0, grid_.RowsOf(args.d_q, tile_));
}

void MendOutput(const Grid& grid, const AttentionTools& tools, const QueryTile& tile) {
  ForEachRowNotFinite(tools, grid.RowsOf(grid.args.out, tile), tile.queries.size(),
                      grid.args.v_head_size,
                      [&](int64_t row) { LoneQuery(grid, tools, tile, row).StoreOut(); });
}

}  // namespace kw::cpu
