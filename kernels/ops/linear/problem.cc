#include "kernels/ops/linear/problem.h"

#include "kernels/runtime/random.h"
#include "kernels/runtime/weight_formats.h"

namespace kw::bench {
namespace {

constexpr double kProductsCheckedWhole = 2e7;

int64_t InputBytes(const LinearCase& c) {
  const double of_weight = c.bits ? c.bits / 8.0 + 2.0 / c.group_size : SizeOf(c.dtype);
  return (c.m * SizeOf(c.dtype) + c.n * of_weight) * c.k;
}

void Fill(const Operand& operand, const LinearCase& c, uint64_t seed, float size) {
  operand.FillRandom(seed, size);
  if (!c.extreme) return;
  std::memset(operand.At(Side::kHost), operand.dtype == KW_INT8 ? 0x80 : 0x3F,
              operand.Bytes().size());
  operand.Upload();
}

template <class Body>
void WithMultiplicand(const kw_matrix& matrix, const Body& body) {
  if (matrix.dtype == KW_INT8) return body(static_cast<const int8_t*>(matrix.data));
  WithFloat(matrix.dtype, matrix.data, body);
}

double Activated(double x, kw_activation activation) {
  switch (activation) {
    case KW_RELU:
      return std::max(x, 0.0);
    case KW_GELU:
      return x * std::erfc(-x / std::sqrt(2)) / 2;
    case KW_GELU_TANH:
      return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case KW_SILU:
      return x / (1 + std::exp(-x));
  }
  return x;
}

}  // namespace

PackProblem::PackProblem(const Device& device, const LinearCase& c)
    : weight(device, c.scale_dtype ? KW_INT8 : c.weight_dtype.value_or(c.dtype),
             MatrixAxes(c.n, c.k, c.weight_column_major, c.gap),
             c.packed && c.m ? 0 : InputBytes(c)),
      args_{sizeof args_, c.n, c.k,    weight.Matrix(Side::kHost),
            nullptr,      0,   c.bits, c.codes_are_unsigned,
            c.group_size, {},  {}} {
  Fill(weight, c, 32, 1 / std::sqrt(Max(c.k, 1)));
  if (c.scale_dtype) DrawCodes(device, c);
  if (!c.packed) return;
  kw_plan plan = {sizeof plan, nullptr, 0, 0};
  device.library.Check(device.library.plan_run(KW_PACK_WEIGHT, &args_, nullptr, &plan));
  args_.packed_bytes = plan.result_bytes;
  packed.emplace(device, KW_INT8, std::vector<Axis>{{int64_t(plan.result_bytes), 1}},
                 c.m ? InputBytes(c) : 0);
  outputs_ = {&*packed};
  bytes = 2 * plan.result_bytes;
}

void PackProblem::DrawCodes(const Device& device, const LinearCase& c) {
  const int middle = 1 << (c.bits - 1), least = c.codes_are_unsigned ? 0 : -middle;
  const kw_matrix codes = weight.Matrix(Side::kHost);
  for (int64_t row = 0; row < c.n; ++row) {
    for (int64_t k = 0; k < c.k; ++k) {
      auto& code =
          static_cast<uint8_t*>(codes.data)[row * codes.row_stride + k * codes.column_stride];
      code = least + ((c.extreme ? -(row % 2) : code) & (2 * middle - 1));
    }
  }
  const auto axes = MatrixAxes(c.n, CeilDiv(c.k, c.group_size), c.x_column_major, c.gap);
  scales.emplace(device, *c.scale_dtype, axes)
      .FillRandom(36, 2 / (middle * std::sqrt(Max(c.k, 1))));
  args_.scales = scales->Matrix(Side::kHost);
  if (!c.zero_point_dtype) return;
  zero_points.emplace(device, *c.zero_point_dtype, axes).FillRandom(37, middle);
  args_.zero_points = zero_points->Matrix(Side::kHost);
}

double PackProblem::ValueOfCode(int64_t row, int64_t k) const {
  const int64_t group = k / args_.group_size, byte = IntegerAt(args_.weight, row, k);
  const int middle = args_.codes_are_unsigned ? 1 << (args_.bits - 1) : 0;
  const double zero = zero_points ? ValueAt(args_.zero_points, row, group) : middle;
  return ValueAt(args_.scales, row, group) * ((middle ? uint8_t(byte) : byte) - zero);
}

// Codes come back exactly. A value moves by no more than one step of its group, and a half for the
// largest, which a better scale may cut off.
std::string PackProblem::CheckQuantized() const {
  const char* const bytes = packed->At(Side::kHost);
  std::vector<float> values(args_.n * args_.k);
  Dequantize(bytes, ReadQuantizedHeader(bytes, args_.n, args_.k), values.data());
  for (int64_t row = 0; row < args_.n; ++row) {
    for (int64_t k = 0, first = 0; k < args_.k; first = k) {
      const int64_t end = Min(first + args_.group_size, args_.k);
      double step = 0;
      for (int64_t at = first; !scales && at < end; ++at) {
        step = std::max(step, std::ldexp(std::abs(ValueAt(args_.weight, row, at)), 1 - args_.bits));
      }
      for (; k < end; ++k) {
        const double wanted = scales ? ValueOfCode(row, k) : ValueAt(args_.weight, row, k);
        const double found = values[row * args_.k + k];
        if (std::abs(found - wanted) <= 1.5 * step + 3 * Epsilon(KW_FP32) * std::abs(wanted))
          continue;
        return Join("weight[", row, ", ", k, "] comes back as ", found, ", not ", wanted);
      }
    }
  }
  return "";
}

const void* PackProblem::Args(Side side) {
  args_.weight = weight.Matrix(side);
  args_.packed = packed->At(side);
  return &args_;
}

// A stored weight must open on any machine, so every byte is the layout's.
std::string PackProblem::Check() {
  if (args_.bits) return CheckQuantized();
  const kw_matrix plain = weight.Matrix(Side::kHost);
  const WeightFormat& format = FormatOf(plain.dtype);
  const int64_t steps = CeilDiv(args_.k, format.values);
  std::vector<float> values(format.values);
  for (int64_t group = 0; group < RoundUp(args_.n, kPanelColumns) * steps; ++group) {
    format.unpack(packed->At(Side::kHost) + group * format.bytes, values.data());
    const int64_t step = group / kPanelColumns;
    const int64_t row = step / steps * kPanelColumns + group % kPanelColumns;
    int64_t k = step % steps * format.values;
    for (const float value : values) {
      if (value != (row < args_.n && k < args_.k ? ValueAt(plain, row, k) : 0)) {
        return Join("weight[", row, ", ", k, "] is not at its place");
      }
      ++k;
    }
  }
  return "";
}

LinearProblem::LinearProblem(const Device& device, const LinearCase& c)
    : case_(c),
      weight_(device, c),
      x_(device, c.dtype, MatrixAxes(c.m, c.k, c.x_column_major, c.gap), InputBytes(c)),
      out_(device, c.out_dtype, MatrixAxes(c.m, c.n, false, c.gap)),
      bias_(device, c.out_dtype, {{c.n, 1 + c.gap}}),
      x_scale_(device, KW_FP32, {{c.m, 1 + c.gap}}),
      weight_scale_(device, KW_FP32, {{c.n, 1}}) {
  outputs_ = {&out_};
  operations = 2.0 * c.m * c.n * c.k;
  bytes = InputBytes(c) + c.m * c.n * SizeOf(c.out_dtype);
  Fill(x_, c, 31, 1);
  bias_.FillRandom(33);
  x_scale_.FillRandom(34, c.dtype == KW_INT8 ? 1.0 / 64 : 1);
  weight_scale_.FillRandom(35, c.dtype == KW_INT8 ? 1 / (64 * std::sqrt(Max(c.k, 1))) : 1);
  const int64_t blocks = c.bits ? CeilDiv(c.k, kBlock) : 0;
  steps_.resize(c.m * blocks);
  for (int64_t at = 0; blocks && at < c.m * c.k; ++at) {
    float& step = steps_[at / c.k * blocks + at % c.k / kBlock];
    step =
        std::max<float>(step, std::abs(ValueAt(x_.Matrix(Side::kHost), at / c.k, at % c.k)) / 127);
  }
  const kw_launch launch = device.Launch();
  if (c.packed) {
    device.library.Check(device.library.run(KW_PACK_WEIGHT, weight_.Args(Side::kHost), &launch));
    weight_.packed->Upload();
  }
}

const void* LinearProblem::Args(Side side) {
  const auto vector = [side](const Operand& operand, bool present) {
    return kw_vector{present ? operand.At(side) : nullptr, operand.dtype, operand.stride(0)};
  };
  const LinearCase& c = case_;
  const kw_dtype packed_dtype = c.bits == 4 ? KW_Q4 : c.bits == 8 ? KW_Q8 : c.dtype;
  args_ = {sizeof args_,
           c.m,
           c.n,
           c.k,
           x_.Matrix(side),
           c.packed ? kw_matrix{weight_.packed->At(side), packed_dtype, 0, 0}
                    : weight_.weight.Matrix(side),
           out_.Matrix(side),
           c.activation,
           c.packed,
           vector(bias_, c.bias),
           vector(weight_scale_, c.scales),
           vector(x_scale_, c.scales)};
  return &args_;
}

LinearProblem::Expected LinearProblem::ExpectedAt(int64_t row, int64_t column) const {
  const kw_matrix x = From(args_.x, row, 0);
  const kw_matrix weight = From(weight_.weight.Matrix(Side::kHost), column, 0);
  double sum = 0, squares = 0, steps = 0;
  WithMultiplicand(x, [&](const auto* a) {
    WithMultiplicand(weight, [&](const auto* b) {
      for (int64_t k = 0; k < args_.k; ++k) {
        const double value =
            case_.bits ? weight_.ValueOfCode(column, k) : ToFloat(b[k * weight.column_stride]);
        const double term = ToFloat(a[k * x.column_stride]) * value;
        sum += term;
        squares += term * term;
        if (!case_.bits || case_.extreme) continue;
        const double step = steps_[row * CeilDiv(args_.k, kBlock) + k / kBlock] * value;
        steps += step * step;
      }
    });
  });
  const auto at = [](const kw_vector& vector, int64_t index, double otherwise) {
    return vector.data ? ValueAt(AsRow(vector), 0, index) : otherwise;
  };
  const double scale = at(args_.x_scale, row, 1) * at(args_.weight_scale, column, 1);
  const double bias = at(args_.bias, column, 0);
  double expected = Activated(sum * scale + bias, args_.activation);
  double tolerance = 1.01 * Epsilon(case_.out_dtype) * std::abs(expected) + kSmallestStep +
                     8 * Epsilon(KW_FP32) * (std::abs(sum * scale) + std::abs(bias));
  if (case_.dtype != KW_INT8) {
    // Rounding x adds errors that are uniform in a step. This allows seven standard deviations.
    const double of_x = 7 * std::sqrt(steps / 12);
    tolerance += 1.2 * std::abs(scale) * (SumError(args_.k) * std::sqrt(squares) + of_x);
  } else if (!case_.scales && !case_.bias && !case_.activation && case_.out_dtype == KW_FP32) {
    expected = float(sum), tolerance = 0;
  }
  return {row, column, expected, tolerance};
}

// A large one is sampled so that every row and every column has its share.
std::string LinearProblem::Check() {
  Args(Side::kHost);
  const int64_t m = args_.m, n = args_.n;
  const bool whole =
      double(m) * n * Max(args_.k, 16) <= kProductsCheckedWhole / (case_.bits ? 8 : 1);
  Random random(3);
  for (int64_t i = expected_.size(); i < (whole ? m * n : m + n + 1); ++i) {
    expected_.push_back(whole       ? ExpectedAt(i / n, i % n)
                        : i < m     ? ExpectedAt(i, random.Below(n))
                        : i < m + n ? ExpectedAt(random.Below(m), i - m)
                                    : ExpectedAt(m - 1, n - 1));
  }
  for (const auto& [row, column, value, tolerance] : expected_) {
    const double actual = ValueAt(args_.out, row, column);
    if (std::abs(actual - value) <= tolerance) continue;
    return Join("out[", row, ", ", column, "] is ", actual, ", not ", value);
  }
  for (int64_t i = 0; !whole && i < m * n; ++i) {
    if (std::isnan(ValueAt(args_.out, i / n, i % n)))
      return Join("out[", i / n, ", ", i % n, "] is NaN");
  }
  return "";
}

}  // namespace kw::bench
