// One case of an operation, with its operands. The benchmarks time it, and the conformance suite
// runs it; both check it against the same reference.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/bench/device.h"
#include "kernels/runtime/checks.h"
#include "kernels/runtime/views.h"

namespace kw::bench {

// A strided array that takes no byte more than it needs. Its gaps, if any, stay all ones.
class Operand {
 public:
  // Strides are not negative.
  Operand(const Device& device, kw_dtype dtype, std::vector<Axis> axes,
          int64_t bytes_of_all_inputs = 0);

  char* At(Side side) const { return memory_.At(side); }
  int64_t stride(size_t axis) const { return axes_[axis].stride; }
  // Of the last two axes.
  kw_matrix Matrix(Side side) const;

  // These set the values on both sides. Floating ones are near normal, times `size`; int8 ones
  // take their whole range, and most booleans are true.
  void FillRandom(uint64_t seed, float size = 1) const;
  void Upload() const { memory_.Upload(); }
  // Makes it all ones, so that an element that a kernel skips cannot pass.
  void Spoil() const;

  // Returns false if a gap was written.
  bool Download() const;
  std::string Bytes() const { return {At(Side::kHost), size_t(memory_.bytes())}; }

  const kw_dtype dtype;

 private:
  template <class Body>
  void ForEachOffset(const Body& body) const;

  const std::vector<Axis> axes_;
  const Memory memory_;
};

// The axes of a matrix, with `gap` unused elements after each row or column.
std::vector<Axis> MatrixAxes(int64_t rows, int64_t columns, bool column_major, int64_t gap = 0);

class Problem {
 public:
  virtual ~Problem() = default;

  // The operation's struct. It is valid until the next call.
  virtual const void* Args(Side side) = 0;
  // Gives the outputs the content that they have before a run.
  virtual void Reset();
  // Fetches the outputs. Returns what is wrong with them, or an empty string.
  std::string Verify();
  std::string OutputBytes() const;

  double operations = 0;
  int64_t bytes = 0;  // The least that a run must read and write.

 protected:
  virtual std::string Check() = 0;

  std::vector<const Operand*> outputs_;
};

// Half a unit in the last place of 1.
double Epsilon(kw_dtype dtype);
// Of an fp32 sum, relative to the root of its terms' squares.
double SumError(int64_t terms);
// fp16 has no finer step than this, however small the value.
constexpr double kSmallestStep = 0x1p-24;

inline double ValueAt(const kw_matrix& matrix, int64_t row, int64_t column) {
  if (SetOf(matrix.dtype) & ~kFloats) return IntegerAt(matrix, row, column);
  return WithFloat(matrix.dtype, matrix.data, [&](const auto* data) {
    return ToFloat(data[row * matrix.row_stride + column * matrix.column_stride]);
  });
}

// Up to `most` numbers below `total`: the first, the last, and one from each stretch between.
std::vector<int64_t> Sample(int64_t total, int64_t most);

}  // namespace kw::bench
