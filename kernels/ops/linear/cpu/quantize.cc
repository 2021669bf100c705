// Writes the stored form of quantized.h. It is compiled once, for the plainest CPU and with no
// fused multiply-add, so that every machine chooses the same scales.
#pragma GCC optimize("fp-contract=off")

#include <cfloat>
#include <vector>

#include "kernels/ops/linear/cpu/kernels.h"

namespace kw::cpu {
namespace {

// One value for each of four rows of the weight.
using Four = float __attribute__((vector_size(16)));
constexpr int kFours = kPanelColumns / 4;

using Codes = int32_t __attribute__((vector_size(16)));

Four Abs(Four x) { return (Four)((Codes)x & 0x7FFFFFFF); }

// The nearest of the codes from `least` to `most`.
Four CodeOf(Four x, Four least, Four most) {
  x = x < most ? x : most;
  x = x > least ? x : least;
  return x + 0x1.8p23f - 0x1.8p23f;
}

// Codes reach one further below 0 than above, so the largest value goes near the lowest code. Each
// trial rounds with another step and then fits the scale, and the least error wins. An error counts
// for more on a large value: that brought a language model's KL divergence down by 8%.
Four BestScale(const Four* values, int64_t count, Four least, Four most, Four* importance) {
  constexpr int kTrials = 11;
  Four largest = {}, squares = {};
  for (int64_t k = 0; k < count; ++k) {
    const Four x = values[k * kFours];
    largest = Abs(x) > Abs(largest) ? x : largest;
    squares += importance[k] = x * x;
  }
  for (int64_t k = 0; k < count; ++k) importance[k] += squares / float(count);
  Four best = largest / least, best_fit = {};
  for (int trial = 0; trial < kTrials; ++trial) {
    const Four inverse = (least + 1 - 0.2f * trial) / (Abs(largest) > 0x1p-60f ? largest : most);
    Four along = {}, length = {};
    for (int64_t k = 0; k < count; ++k) {
      const Four x = values[k * kFours], code = CodeOf(x * inverse, least, most);
      along += importance[k] * code * x;
      length += importance[k] * code * code;
    }
    const Four scale = along / length, fit = scale * along;
    best = fit > best_fit ? scale : best;
    best_fit = fit > best_fit ? fit : best_fit;
  }
  return best;
}

// A power of two, by which the largest value becomes about 2^14.
float FactorOf(const PackWeight::Args& args, const Isa& isa) {
  std::vector<Four> values(CeilDiv(args.k, 4));
  float* const row = reinterpret_cast<float*>(values.data());
  Codes largest = {};
  for (int64_t index = 0; index < args.n; ++index) {
    isa.Load(From(args.weight, index, 0), 1, args.k, row, 0);
    // As integers, a NaN is larger than any number.
    for (const Four x : values) largest = (Codes)Abs(x) > largest ? (Codes)Abs(x) : largest;
    largest[0] = std::max({largest[0], largest[1], largest[2], largest[3]});
    for (int64_t k = 0; largest[0] >> 23 == 255; ++k) {
      Require(std::isfinite(row[k]), "weight[", index, ", ", k, "]: it is ", row[k]);
    }
  }
  return std::ldexp(1.0f, std::max((largest[0] >> 23) - 127 - 14, FLT_MIN_EXP));
}

// Writes 16 rows of the weight, one group at a time.
class Panel {
 public:
  Panel(const PackWeight::Args& args, const QuantizedHeader& header, int64_t index)
      : args_(args),
        header_(header),
        layout_(LayoutOf(header)),
        first_(index * kPanelColumns),
        rows_(Min(kPanelColumns, args.n - first_)),
        middle_(1 << (args.bits - 1)),
        bytes_(static_cast<char*>(args.packed) + sizeof header + index * layout_.panel_bytes),
        values_(header.group_size * kFours),
        importance_(header.group_size) {}

  void Write(const Isa& isa) {
    std::memset(bytes_, 0, layout_.codes);
    for (int64_t group = 0; group < layout_.groups; ++group) {
      const int64_t first = group * header_.group_size;
      const int64_t count = Min(header_.group_size, args_.k - first);
      std::fill(values_.begin(), values_.end(), Four{});
      args_.scales.data ? Copy(group, first, count) : Round(isa, group, first, count);
      const int together = 32 / args_.bits;
      for (int64_t k = 0; k < RoundUp(count, kBlock); k += together) {
        for (int four = 0; four < kFours; ++four) {
          Codes words = {};
          for (int i = 0; i < together; ++i) {
            const Four codes = values_[(k + i) * kFours + four] + float(middle_);
            words |= __builtin_convertvector(codes, Codes) << (i % 4 * 8 + i / 4 * 4);
          }
          std::memcpy(bytes_ + layout_.codes + CodeOffset(args_.bits, 4 * four, first + k), &words,
                      sizeof words);
        }
      }
    }
  }

 private:
  // These two leave the group's signed codes in values_.
  void Round(const Isa& isa, int64_t group, int64_t first, int64_t count) {
    isa.fp32->pack_panels(Transposed(From(args_.weight, first_, first)), count, rows_,
                          values_.data(), kPanelColumns, 0);
    const Four least = Four{} - float(middle_), most = -least - 1;
    for (int64_t row = 0; row < rows_; row += 4) {
      Four* const own = values_.data() + row / 4;
      for (int64_t k = 0; k < count; ++k) own[k * kFours] *= 1 / header_.factor;
      Four scale = BestScale(own, count, least, most, importance_.data());
      for (int lane = 0; lane < 4 && row + lane < rows_; ++lane) {
        scale[lane] = Put(bytes_, 2, group, row + lane, scale[lane]);
      }
      const Four inverse = scale != 0 ? 1 / scale : Four{};
      for (int64_t k = 0; k < count; ++k)
        own[k * kFours] = CodeOf(own[k * kFours] * inverse, least, most);
    }
  }

  void Copy(int64_t group, int64_t first, int64_t count) {
    const int shift = args_.codes_are_unsigned ? middle_ : 0;
    for (int64_t row = first_; row < first_ + rows_; ++row) {
      const auto at = [&](const char* name, const kw_matrix& matrix) {
        const float value = WithFloat(matrix.dtype, From(matrix, row, group).data,
                                      [](const auto* element) { return ToFloat(*element); });
        Require(std::isfinite(value), name, "[", row, ", ", group, "]: it is ", value);
        return value;
      };
      Put(bytes_, header_.scale_bytes, group, row, at("scales", args_.scales));
      if (const int bytes = header_.zero_point_bytes) {
        Put(bytes_ + layout_.zero_points, bytes, group, row, at("zero_points", args_.zero_points));
      }
      for (int64_t k = first; k < first + count; ++k) {
        const int byte = IntegerAt(args_.weight, row, k), code = shift ? uint8_t(byte) : byte;
        Require(code - shift >= -middle_ && code - shift < middle_, "codes[", row, ", ", k,
                "]: must be from ", shift - middle_, " to ", shift + middle_ - 1, ", and is ",
                code);
        values_[(k - first) * kFours + (row - first_) / 4][row % 4] = code - shift;
      }
    }
  }

  // Returns the value as it is stored.
  static float Put(char* values, int bytes, int64_t group, int64_t row, float value) {
    Float16 narrow;
    Assign(&narrow, value);
    std::memcpy(values + (group * kPanelColumns + row % kPanelColumns) * bytes,
                bytes == 2 ? static_cast<void*>(&narrow) : &value, bytes);
    return bytes == 2 ? ToFloat(narrow) : value;
  }

  const PackWeight::Args& args_;
  const QuantizedHeader& header_;
  const QuantizedLayout layout_;
  const int64_t first_, rows_;
  const int middle_;
  char* const bytes_;
  std::vector<Four> values_, importance_;
};

}  // namespace

void WeightPacker::Quantize(const Args& args, const kw_launch& launch) const {
  QuantizedHeader header = PackWeight::HeaderOf(args);
  if (!args.scales.data) header.factor = FactorOf(args, instance_.isa);
  std::memcpy(args.packed, &header, sizeof header);
  Team(launch, 100.0 * args.n * args.k)
      .For(CeilDiv(args.n, kPanelColumns),
           [&](int64_t index, int) { Panel(args, header, index).Write(instance_.isa); });
}

}  // namespace kw::cpu
