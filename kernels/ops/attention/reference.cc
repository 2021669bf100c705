#include <algorithm>

#include "kernels/ops/attention/problem.h"

namespace kw::bench {
namespace {

// One query. What it sees is worked out here from the header's words, and not with sight.h.
class Query {
 public:
  // `index` counts through every head of the batch.
  Query(const Attention::Args& args, int64_t index)
      : batch(index / args.s_q / args.heads),
        head(index / args.s_q % args.heads),
        kv_head(head / (args.heads / args.kv_heads)),
        row(index % args.s_q),
        diagonal(row + (args.align == KW_BOTTOM_RIGHT ? args.s_kv - args.s_q : 0)),
        args_(args) {
    if (!args.sabi.data) return;
    columns_.resize(CeilDiv(args.s_kv, args.block_kv), -1);
    for (int64_t column = 0; column < args.sabi_width; ++column) {
      const size_t block = IntegerAt(HeadOf(args.sabi, batch, head), row / args.block_q, column);
      if (block < columns_.size()) columns_[block] = column;
    }
  }

  bool Sees(int64_t key) const {
    const Attention::Args& a = args_;
    const auto bound = [&](int side) {
      return IntegerAt(HeadOf(a.key_range, batch, 0), row, side);
    };
    return !(a.causal && key > diagonal) && !(a.window_left && diagonal - key >= a.window_left) &&
           !(a.window_right && key - diagonal >= a.window_right) &&
           !(a.key_range.data && (key < bound(0) || key >= bound(1))) &&
           !(a.sabi.data && !ItsBlockShows(key)) && Bias(key) != -INFINITY;
  }

  double Own(const kw_tensor& tensor, int64_t column) const {
    return ValueAt(HeadOf(tensor, args_.dtype, batch, head), row, column);
  }
  // The key's row of k or v.
  kw_matrix Key(const kw_tensor& tensor, int64_t key) const {
    if (!args_.page_table.data) return From(HeadOf(tensor, args_.dtype, batch, kv_head), key, 0);
    const int64_t page = IntegerAt(HeadOf(args_.page_table, batch, 0), 0, key / args_.page_size);
    return From(HeadOf(tensor, args_.dtype, page, kv_head), key % args_.page_size, 0);
  }

  // Of this query's row of `own` with a row of `keys`.
  double Dot(const kw_tensor& own, const kw_tensor& keys, int64_t key, int64_t size) const {
    const kw_matrix a = HeadOf(own, args_.dtype, batch, head), b = Key(keys, key);
    double sum = 0;
    for (int64_t j = 0; j < size; ++j) sum += ValueAt(a, row, j) * ValueAt(b, 0, j);
    return sum;
  }

  double Capped(int64_t key) const {
    const double score = args_.scale * Dot(args_.q, args_.k, key, args_.head_size);
    return args_.softcap ? args_.softcap * std::tanh(score / args_.softcap) : score;
  }

  double Bias(int64_t key) const {
    if (!args_.bias.data) return 0;
    const double value = ValueAt(HeadOf(args_.bias, batch, head), row, key);
    return args_.bias.dtype != KW_BOOL ? value : value ? 0 : -INFINITY;
  }

  // The weight of each key that it sees. Returns the LSE.
  double Softmax(std::vector<std::pair<int64_t, double>>& weights) const {
    double highest = -INFINITY, sum = 0;
    for (int64_t key = 0; key < args_.s_kv; ++key) {
      if (!Sees(key)) continue;
      highest = std::max(highest, weights.emplace_back(key, Capped(key) + Bias(key)).second);
    }
    for (auto& [key, weight] : weights) sum += weight = std::exp(weight - highest);
    for (auto& [key, weight] : weights) weight /= sum;
    return highest + std::log(sum);
  }

  std::string Place() const {
    return Join("batch ", batch, ", head ", head, ", query ", row, ": ");
  }

  const int64_t batch, head, kv_head, row, diagonal;

 private:
  bool ItsBlockShows(int64_t key) const {
    const Attention::Args& a = args_;
    const int64_t column = columns_[key / a.block_kv];
    if (column < 0 || !a.block_masks.data) return column >= 0;
    const int64_t mask = IntegerAt(HeadOf(a.mask_index, batch, head), row / a.block_q, column);
    return mask < 0 || IntegerAt(HeadOf(a.block_masks, mask, 0), row % a.block_q, key % a.block_kv);
  }

  const Attention::Args& args_;
  std::vector<int64_t> columns_;  // Where its row of sabi has each block, or -1.
};

// A weighted sum of rows. Those of a long row are so small that a fixed tolerance would pass
// anything, so the bound is relative to the RMS that they have for independent values.
class RowSum {
 public:
  explicit RowSum(int64_t size) : values_(size) {}

  // `size` is the weight's, before any cancellation within it.
  void Add(double weight, double size, const kw_matrix& rows, int64_t row) {
    for (size_t j = 0; j < values_.size(); ++j) {
      const double value = ValueAt(rows, row, j);
      values_[j] += weight * value;
      holds_nan_ |= std::isnan(weight * value);
      squares_ += size * size * value * value / values_.size();
    }
  }

  std::string Check(const char* name, const kw_matrix& actual, int64_t row,
                    double most_absolute = INFINITY) const {
    const double relative = actual.dtype == KW_FP32 ? 2e-5 : 2 * Epsilon(actual.dtype);
    for (size_t j = 0; j < values_.size(); ++j) {
      const double size = std::abs(values_[j]), value = ValueAt(actual, row, j);
      if (holds_nan_ && std::isnan(value)) continue;
      const double tolerance = std::min(relative * (size + 3 * std::sqrt(squares_)) + kSmallestStep,
                                        most_absolute + 0.01 * size);
      if (!(std::abs(value - values_[j]) <= tolerance)) {
        return Join(name, "[", j, "] is ", value, ", not ", values_[j]);
      }
    }
    return "";
  }

 private:
  std::vector<double> values_;
  double squares_ = 0;
  bool holds_nan_ = false;
};

// Of one query and one key, from the out and the lse that the kernel was given.
struct Gradient {
  Gradient(const AttentionBackward::Args& args, const Query& query, int64_t index, int64_t key) {
    double delta = args.d_lse ? -args.d_lse[index] : 0;
    for (int64_t j = 0; j < args.v_head_size; ++j) {
      delta += query.Own(args.out, j) * query.Own(args.d_out, j);
    }
    const double capped = query.Capped(key);
    const double slope = args.softcap ? 1 - std::pow(capped / args.softcap, 2) : 1;
    const double of_weight = query.Dot(args.d_out, args.v, key, args.v_head_size);
    weight = std::exp(capped + query.Bias(key) - args.lse[index]);
    of_score = weight * (of_weight - delta) * slope * args.scale;
    size = weight * (std::abs(of_weight) + std::abs(delta) + 1) * std::abs(args.scale);
  }

  double weight, of_score, size;
};

std::string CheckSelectedRow(const SelectBlocks::Args& args, int64_t index) {
  const int64_t rows = CeilDiv(args.s_q, args.block_q), columns = CeilDiv(args.s_kv, args.block_kv);
  const int64_t first = index % rows * args.block_q, queries = Min(args.block_q, args.s_q - first);
  const int64_t start = index / rows * args.s_q + first;
  std::vector<double> shares(columns);
  double total = 0;
  for (int quarter = 1; quarter <= 4; ++quarter) {
    std::vector<std::pair<int64_t, double>> weights;
    Query(args, start + CeilDiv(quarter * queries, 4) - 1).Softmax(weights);
    for (const auto& [key, weight] : weights)
      shares[key / args.block_kv] += weight, total += weight;
  }
  std::vector<bool> forced(columns);
  int64_t lowest = columns, highest = -1;
  for (int64_t i = 0; i < queries; ++i) {
    const Query query(args, start + i);
    for (int64_t key = 0, seen = 0; key < args.s_kv; ++key) {
      if (!query.Sees(key)) continue;
      if (!seen++) forced[key / args.block_kv] = true;
      lowest = Min(lowest, key / args.block_kv), highest = Max(highest, key / args.block_kv);
    }
  }
  for (int64_t range = 0; range < args.keep_ranges; ++range) {
    const kw_matrix keep = HeadOf(args.keep, index / rows / args.heads, 0);
    for (int64_t key = IntegerAt(keep, range, 0); key < IntegerAt(keep, range, 1); ++key) {
      forced[key / args.block_kv] = true;
    }
  }
  const auto block_of = [&](int64_t query) {
    return Min(Max(Query(args, start + query).diagonal, 0) / args.block_kv, highest);
  };
  const uint16_t* listed = args.selected + index * columns;
  const uint16_t* const end = listed + columns;
  const int64_t count = columns - std::count(listed, end, KW_SABI_PADDING);
  const bool is_full = args.top_k && count >= args.top_k;
  double held = 0, least_kept = INFINITY, most_dropped = 0;
  for (int64_t block = lowest; block <= highest; ++block) {
    if (block >= block_of(0) - 1 && block <= block_of(queries - 1)) forced[block] = true;
    if (listed < end && *listed == block) {
      ++listed, held += shares[block];
      if (!forced[block]) least_kept = std::min(least_kept, shares[block]);
    } else if (forced[block] || (args.top_p == 1 && !is_full)) {
      return Join("block ", block, " must be kept");
    } else {
      most_dropped = std::max(most_dropped, shares[block]);
    }
  }
  constexpr double kSlack = 1e-4;
  if (std::count(listed, end, KW_SABI_PADDING) != end - listed) return "it lists a hidden block";
  if (is_full && count > args.top_k && least_kept < INFINITY) return "it has more than top_k";
  if (held < args.top_p * total - kSlack && !is_full) {
    return Join("its blocks hold only ", held / total);
  }
  if (held - least_kept > args.top_p * total + kSlack) return "fewer blocks would do";
  return most_dropped > least_kept + kSlack ? "a heavier block was dropped" : "";
}

}  // namespace

std::string CheckForward(const Attention::Args& args, int64_t rows) {
  for (const int64_t index : Sample(args.batch * args.heads * args.s_q, rows)) {
    const Query query(args, index);
    std::vector<std::pair<int64_t, double>> weights;
    const double lse = query.Softmax(weights);
    RowSum out(args.v_head_size);
    for (const auto& [key, weight] : weights) out.Add(weight, weight, query.Key(args.v, key), 0);
    const std::string fault =
        out.Check("out", HeadOf(args.out, args.dtype, query.batch, query.head), query.row,
                  weights.size() >= 1024 ? 0.001 : INFINITY);
    if (!fault.empty()) return query.Place() + fault;
    if (args.lse && args.lse[index] != lse && !(std::abs(args.lse[index] - lse) <= 1e-3)) {
      return Join(query.Place(), "LSE is ", args.lse[index], ", not ", lse);
    }
  }
  return "";
}

std::string CheckBackward(const AttentionBackward::Args& args, int64_t rows) {
  for (const int64_t index : Sample(args.batch * args.heads * args.s_q, rows)) {
    const Query query(args, index);
    RowSum d_q(args.head_size);
    for (int64_t key = 0; key < args.s_kv; ++key) {
      if (!query.Sees(key)) continue;
      const Gradient gradient(args, query, index, key);
      d_q.Add(gradient.of_score, gradient.size, query.Key(args.k, key), 0);
    }
    const std::string fault =
        d_q.Check("d_q", HeadOf(args.d_q, args.dtype, query.batch, query.head), query.row);
    if (!fault.empty()) return query.Place() + fault;
  }
  const int64_t queries = args.heads / args.kv_heads * args.s_q;
  for (const int64_t flat : Sample(args.batch * args.kv_heads * args.s_kv, rows)) {
    const int64_t group = flat / args.s_kv, key = flat % args.s_kv;
    const int64_t batch = group / args.kv_heads, head = group % args.kv_heads;
    RowSum d_k(args.head_size), d_v(args.v_head_size);
    for (int64_t index = group * queries; index < (group + 1) * queries; ++index) {
      const Query query(args, index);
      if (!query.Sees(key)) continue;
      const Gradient gradient(args, query, index, key);
      d_k.Add(gradient.of_score, gradient.size, HeadOf(args.q, args.dtype, batch, query.head),
              query.row);
      d_v.Add(gradient.weight, gradient.weight, HeadOf(args.d_out, args.dtype, batch, query.head),
              query.row);
    }
    const std::string fault = d_k.Check("d_k", HeadOf(args.d_k, args.dtype, batch, head), key) +
                              d_v.Check("d_v", HeadOf(args.d_v, args.dtype, batch, head), key);
    if (!fault.empty()) return Join("batch ", batch, ", head ", head, ", key ", key, ": ", fault);
  }
  return "";
}

std::string CheckSelection(const SelectBlocks::Args& args, int64_t rows) {
  for (const int64_t index :
       Sample(args.batch * args.heads * CeilDiv(args.s_q, args.block_q), rows)) {
    const std::string fault = CheckSelectedRow(args, index);
    if (!fault.empty()) return Join("row ", index, " of sabi: ", fault);
  }
  return "";
}

}  // namespace kw::bench
