#include "kernels/ops/attention/cpu/leaves.h"

#include <cfloat>

#include "kernels/cpu/functions.h"
#include "kernels/cpu/steps.h"
#include "kernels/ops/attention/cpu/leaves_of_decode.h"

namespace kw::cpu::KW_ISA {
namespace {

constexpr float kInfinity = __builtin_inff();

// Writes two rows of a panel, which for pairs are one. `step` counts the pairs of rows before.
KW_INLINE void StoreInPanel(float* column, int64_t step, int64_t stride, Vec even, Vec odd) {
  if constexpr (kPairs) return Store(column + step * stride, Pairs(even, odd));
  Store(column + 2 * step * stride, even);
  Store(column + (2 * step + 1) * stride, odd);
}

// Writes an odd last row of a panel.
KW_INLINE void StoreInPanel(float* column, int64_t step, int64_t stride, Vec even) {
  Store(column + (kPairs ? step : 2 * step) * stride, kPairs ? Pairs(even, Vec{}) : even);
}

KW_INLINE void StoreInRow(Word* row, int64_t index, Vec values) {
  if constexpr (kPairs) return Store(reinterpret_cast<BFloat16*>(row) + index, values);
  Store(row + index, values);
}

// Replaces each vector by change(vector, row, column).
template <class Change>
KW_INLINE void Transform(const Scores scores, const Change& change) {
  for (int64_t row = 0; row < scores.rows; ++row) {
    float* const values = scores.data + row * scores.stride;
    for (int64_t column = 0; column < scores.width; column += kLanes) {
      Store(values + column, change(Load(values + column), row, column));
    }
  }
}

void Cap(const Scores& scores, float softcap, float* slopes) {
  const float inverse = 1 / softcap;
  Transform(scores, [=, stride = scores.stride](Vec score, int64_t row, int64_t column) {
    const Vec tanh = Tanh(score * inverse);
    if (slopes) Store(slopes + row * stride + column, 1 - tanh * tanh);
    return tanh * softcap;
  });
}

void AddBias(const Scores& scores, const float* bias, int64_t ld) {
  Transform(scores, [=](Vec score, int64_t row, int64_t column) {
    const Vec added = Load(bias + row * ld + column);
    return added == -kInfinity ? added : score + added;
  });
}

void Mask(const Scores& scores, const int32_t* first, const int32_t* end) {
  Transform(scores, [=](Vec score, int32_t row, int64_t column) {
    const Words start = Read<Words>(first + column), size = Read<Words>(end + column) - start;
    return uint32_t(row) - start < size ? score : Broadcast(-kInfinity);
  });
}

void Hide(const Scores& scores, const uint32_t* bits, int64_t ld, int64_t skipped) {
  Transform(scores, [=](Vec score, uint64_t row, int64_t column) {
    const Words words = Read<Words>(bits + (row + skipped) / 32 * ld + column);
    return (words & 1u << (row + skipped) % 32) != 0 ? score : Broadcast(-kInfinity);
  });
}

void Softmax(const SoftmaxArgs& args) {
  const int64_t keys = args.scores.rows, stride = args.scores.stride;
  for (int64_t column = 0; column < args.scores.width; column += kLanes) {
    float* const scores = args.scores.data + column;
    const Vec previous = Load(args.maximum + column);
    Vec highest[4] = {previous, previous, previous, previous};
    int64_t key = 0;
    for (; key + 4 <= keys; key += 4) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) highest[i] = Max(highest[i], Load(scores + (key + i) * stride));
    }
    for (; key < keys; ++key) highest[0] = Max(highest[0], Load(scores + key * stride));
    const Vec maximum =
        Max(Max(Max(highest[0], highest[1]), Max(highest[2], highest[3])), previous);

    const auto weight = [&](int64_t row) { return Exp(Load(scores + row * stride) - maximum); };
    Vec sum = {};
#pragma GCC unroll 2
    for (int64_t step = 0; step < keys / 2; ++step) {
      const Vec even = weight(2 * step), odd = weight(2 * step + 1);
      StoreInPanel(scores, step, stride, even, odd);
      sum += even + odd;
    }
    if (keys % 2) {
      const Vec last = weight(keys - 1);
      StoreInPanel(scores, keys / 2, stride, last);
      sum += last;
    }

    const Vec correction = Exp(previous - maximum);
    Store(args.maximum + column, maximum);
    Store(args.sum + column, Fma(Load(args.sum + column), correction, sum));
    if (Sum(1.0f - correction) == 0) continue;
    Transform({args.output.data + column, args.output.rows, kLanes, args.output.stride},
              [=](Vec output, int64_t, int64_t) { return output * correction; });
  }
}

void Normalise(const Scores& output, const float* sums) {
  for (int64_t column = 0; column < output.width; column += kLanes) {
    const Vec sum = Load(sums + column), inverse = 1 / sum;
    Transform({output.data + column, output.rows, kLanes, output.stride},
              [=](Vec value, int64_t, int64_t) { return sum == 0 ? Vec{} : value * inverse; });
  }
}

RowSoftmax SoftmaxRow(float* scores, int64_t count) {
  Vec even = Broadcast(-FLT_MAX), odd = even;
  for (int64_t key = 0; key < count; key += 2 * kLanes) {
    even = Max(even, Load(scores + key));
    odd = Max(odd, Load(scores + key + kLanes));
  }
  const Vec highest = Max(even, odd);
  float maximum = -FLT_MAX;
  for (int lane = 0; lane < kLanes; ++lane) {
    maximum = highest[lane] > maximum ? highest[lane] : maximum;
  }
  Vec sum = {};
#pragma GCC unroll 2
  for (int64_t key = 0; key < count; key += kLanes) {
    const Vec weight = Exp(Load(scores + key) - maximum);
    StoreInRow(scores, key, weight);
    sum += weight;
  }
  return {maximum, Sum(sum)};
}

void Gradient(const GradientArgs& given) {
  const GradientArgs args = given;
  const int64_t keys = args.scores.rows, stride = args.scores.stride;
  for (int64_t column = 0; column < args.scores.width; column += kLanes) {
    const Vec lse = Load(args.lse + column), delta = Load(args.delta + column);
    const auto gradient_of = [&](int64_t key) KW_LAMBDA {
      const int64_t at = key * stride + column;
      const Vec weight = lse == kInfinity ? Vec{} : Exp(Load(args.scores.data + at) - lse);
      Vec gradient = weight * (Load(args.gradients + at) - delta);
      if (args.slopes) gradient *= Load(args.slopes + at);
      gradient = weight == 0 ? Vec{} : gradient;  // A hidden key may hold NaN.
      StoreInRow(args.weight_rows + key * args.ld, column, weight);
      StoreInRow(args.gradient_rows + key * args.ld, column, gradient);
      return gradient;
    };
    for (int64_t step = 0; step < keys / 2; ++step) {
      const Vec even = gradient_of(2 * step), odd = gradient_of(2 * step + 1);
      StoreInPanel(args.gradients + column, step, stride, even, odd);
    }
    if (keys % 2) StoreInPanel(args.gradients + column, keys / 2, stride, gradient_of(keys - 1));
  }
}

float Dot(const float* a, const float* b, int64_t count) {
  Vec sum = {};
  int64_t done = 0;
  for (; done + kLanes <= count; done += kLanes) sum = Fma(Load(a + done), Load(b + done), sum);
  if (done < count) sum += LoadPart(a + done, count - done) * LoadPart(b + done, count - done);
  return Sum(sum);
}

bool IsFinite(const kw_matrix& rows, int64_t count, int64_t size) {
  return WithFloat(rows.dtype, rows.data, [&](const auto* row) {
    // A number less itself is 0, unless it is infinite or NaN.
    Words found = {};
    for (int64_t left = count; left > 0; --left, row += rows.row_stride) {
      const auto look = [&](Vec values) KW_LAMBDA { found |= (Words)(values - values); };
      int64_t done = 0;
      for (; done + kLanes <= size; done += kLanes) look(Load(row + done));
      if (done < size) look(LoadPart(row + done, size - done));
    }
    return Sum((Vec)found) == 0;
  });
}

}  // namespace

extern const AttentionLeaves kAttentionLeaves = {Cap,       AddBias,   Mask,       Hide,
                                                 Softmax,   Normalise, SoftmaxRow, ScoreRows,
                                                 WeighRows, Gradient,  Dot,        IsFinite};

}  // namespace kw::cpu::KW_ISA
