// Packing, conversion and softmax. Compiled once for each instruction set.
#include "kernels/cpu/simd.h"
#include "kernels/cpu/tiles.h"
#include "kernels/runtime/views.h"

namespace kw::cpu::KW_ISA {
namespace {

template <class Element>
void Gather(const Element* from, int64_t row_stride, int64_t column_stride, int64_t rows,
            int64_t columns, float* to, int64_t ld) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      to[row * ld + column] = ToFloat(from[row * row_stride + column * column_stride]);
    }
  }
}

template <class Element>
KW_INLINE void CopyRow(const Element* from, int64_t columns, float* to) {
  int64_t column = 0;
  for (; column + kLanes <= columns; column += kLanes) Store(to + column, Load(from + column));
  for (; column < columns; ++column) to[column] = ToFloat(from[column]);
}

// Zipping the first half of the vectors with the second, log2(kLanes) times, transposes them.
template <class Element>
KW_INLINE void TransposeSquare(const Element* from, int64_t stride, float* to, int64_t ld) {
  Vec vectors[kLanes], zipped[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) vectors[i] = Load(from + i * stride);
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(kLanes); ++round) {
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      Zip(vectors[i], vectors[i + kLanes / 2], zipped[2 * i], zipped[2 * i + 1]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) vectors[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) Store(to + i * ld, vectors[i]);
}

template <class Element>
void Transpose(const Element* from, int64_t stride, int64_t rows, int64_t columns, float* to,
               int64_t ld) {
  const int64_t whole_rows = rows / kLanes * kLanes, whole_columns = columns / kLanes * kLanes;
  for (int64_t column = 0; column < whole_columns; column += kLanes) {
    for (int64_t row = 0; row < whole_rows; row += kLanes) {
      TransposeSquare(from + column * stride + row, stride, to + row * ld + column, ld);
    }
  }
  if (whole_columns < columns) {
    Gather(from + whole_columns * stride, 1, stride, whole_rows, columns - whole_columns,
           to + whole_columns, ld);
  }
  if (whole_rows < rows) {
    Gather(from + whole_rows, 1, stride, rows - whole_rows, columns, to + whole_rows * ld, ld);
  }
}

void LoadBlock(const kw_matrix& from, int64_t rows, int64_t columns, float* to, int64_t ld) {
  const int64_t row_stride = from.row_stride, column_stride = from.column_stride;
  WithType(from.dtype, from.data, [=](const auto* data) {
    if (column_stride == 1) {
      for (int64_t row = 0; row < rows; ++row) {
        CopyRow(data + row * row_stride, columns, to + row * ld);
      }
    } else if (row_stride == 1) {
      Transpose(data, column_stride, rows, columns, to, ld);
    } else {
      Gather(data, row_stride, column_stride, rows, columns, to, ld);
    }
  });
}

void LoadPanels(const kw_matrix& from, int64_t rows, int64_t columns, float* to, int64_t width) {
  if (const int64_t used = columns % width; used % kLanes) {
    float* const last_vector = to + (columns - used) * rows + used / kLanes * kLanes;
    for (int64_t row = 0; row < rows; ++row) Store(last_vector + row * width, Vec{});
  }
  // A row-major source is read a few whole rows at a time, which the hardware prefetches well.
  const int64_t band = from.column_stride == 1 ? 8 : rows;
  for (int64_t row = 0; row < rows; row += band) {
    for (int64_t column = 0; column < columns; column += width) {
      LoadBlock(From(from, row, column), Min(band, rows - row), Min(width, columns - column),
                to + column * rows + row * width, width);
    }
  }
}

void StoreBlock(const float* from, int64_t ld, int64_t rows, int64_t columns, float alpha,
                float beta, const kw_matrix& to) {
  const int64_t row_stride = to.row_stride, step = to.column_stride;
  WithType(to.dtype, to.data, [=](auto* data) {
    for (int64_t row = 0; row < rows; ++row) {
      const float* const values = from + row * ld;
      auto* const out = data + row * row_stride;
      int64_t column = 0;
      for (; step == 1 && column + kLanes <= columns; column += kLanes) {
        const Vec scaled = Load(values + column) * alpha;
        Store(out + column, beta == 0 ? scaled : scaled + Load(out + column) * beta);
      }
      for (; column < columns; ++column) {
        const float scaled = values[column] * alpha;
        Assign(out + column * step,
               beta == 0 ? scaled : scaled + ToFloat(out[column * step]) * beta);
      }
    }
  });
}

// 2^x for x <= 0, to a relative 2e-7. Below 2^-100 it is exactly 0, which spares the products that
// follow from subnormal numbers and gives a masked key no weight.
KW_INLINE Vec Exp2(Vec x) {
  const Vec shifter = Broadcast(0x1.8p23f + 127);
  const Vec shifted = x + shifter;
  const Vec fraction = x - (shifted - shifter);
  Vec power = Broadcast(1.32764717e-3f);
  power = Fma(power, fraction, Broadcast(9.67554133e-3f));
  power = Fma(power, fraction, Broadcast(5.55071327e-2f));
  power = Fma(power, fraction, Broadcast(2.40221197e-1f));
  power = Fma(power, fraction, Broadcast(6.93146967e-1f));
  power = Fma(power, fraction, Broadcast(1.0f));
  return x < -100 ? Vec{} : power * (Vec)((Words)shifted << 23);
}

void Softmax(const SoftmaxArgs& args) {
  const int64_t keys = args.keys, stride = args.stride;
  for (int64_t column = 0; column < args.width; column += kLanes) {
    float* const scores = args.scores + column;
    const Vec previous = Load(args.maximum + column);
    Vec even = previous, odd = Load(scores + (keys - 1) * stride);
    for (int64_t key = 0; key + 1 < keys; key += 2) {
      even = Max(even, Load(scores + key * stride));
      odd = Max(odd, Load(scores + (key + 1) * stride));
    }
    const Vec maximum = Max(Max(even, odd), previous);

    Vec sum = {};
#pragma GCC unroll 4
    for (int64_t key = 0; key < keys; ++key) {
      const Vec weight = Exp2(Load(scores + key * stride) - maximum);
      Store(scores + key * stride, weight);
      sum += weight;
    }

    const Vec correction = Exp2(previous - maximum);
    Store(args.maximum + column, maximum);
    Store(args.sum + column, Fma(Load(args.sum + column), correction, sum));
    if (Sum(1.0f - correction) == 0) continue;
    float* const output = args.output + column;
    for (int64_t row = 0, rows = args.head_size; row < rows; ++row) {
      Store(output + row * stride, Load(output + row * stride) * correction);
    }
  }
}

}  // namespace

const Isa kIsa = {kRank, kLanes, LoadBlock, LoadPanels, StoreBlock, Softmax};

}  // namespace kw::cpu::KW_ISA
