#include "kernels/bench/problem.h"

#include <algorithm>

#include "kernels/runtime/random.h"

namespace kw::bench {
namespace {

int64_t Extent(kw_dtype dtype, const std::vector<Axis>& axes) {
  double elements = 1;
  for (const Axis axis : axes) {
    if (axis.size == 0) return 0;
    elements += double(axis.size - 1) * axis.stride;
  }
  if (elements > 0x1p50) throw std::bad_alloc();
  return elements * SizeOf(dtype);
}

// A stride of 0 repeats an element, which is then visited once.
template <class Body>
void Visit(const Axis* axis, const Axis* end, int64_t offset, const Body& body) {
  for (int64_t i = 0; i < (axis->stride ? axis->size : Min(axis->size, 1)); ++i) {
    const int64_t at = offset + i * axis->stride;
    axis + 1 == end ? body(at) : Visit(axis + 1, end, at, body);
  }
}

}  // namespace

Operand::Operand(const Device& device, kw_dtype dtype, std::vector<Axis> axes,
                 int64_t bytes_of_all_inputs)
    : dtype(dtype),
      axes_(std::move(axes)),
      memory_(device, Extent(dtype, axes_), bytes_of_all_inputs) {}

kw_matrix Operand::Matrix(Side side) const {
  return {At(side), dtype, stride(axes_.size() - 2), stride(axes_.size() - 1)};
}

// In the order of memory.
template <class Body>
void Operand::ForEachOffset(const Body& body) const {
  std::vector<Axis> axes = axes_;
  std::stable_sort(axes.begin(), axes.end(), [](Axis a, Axis b) { return a.stride > b.stride; });
  if (memory_.bytes()) Visit(axes.data(), axes.data() + axes.size(), 0, body);
}

void Operand::FillRandom(uint64_t seed, float size) const {
  Random random(seed);
  char* const bytes = At(Side::kHost);
  if (SetOf(dtype) & kFloats) {
    WithFloat(dtype, bytes, [&](auto* data) {
      ForEachOffset([&](int64_t at) { Assign(data + at, size * random.NearlyNormal()); });
    });
  } else {
    Require(SizeOf(dtype) == 1, "no random values of ", NameOf(dtype));
    ForEachOffset(
        [&](int64_t at) { bytes[at] = dtype == KW_BOOL ? random.Below(4) > 0 : random.Next(); });
  }
  Upload();
}

void Operand::Spoil() const {
  std::memset(At(Side::kHost), 0xFF, memory_.bytes());
  Upload();
}

bool Operand::Download() const {
  memory_.Download();
  const char* const bytes = At(Side::kHost);
  const int64_t size = SizeOf(dtype);
  int64_t next = 0;
  bool untouched = true;
  ForEachOffset([&](int64_t at) {
    for (; next < at * size; ++next) untouched &= bytes[next] == char(0xFF);
    next += size;
  });
  return untouched;
}

std::vector<Axis> MatrixAxes(int64_t rows, int64_t columns, bool column_major, int64_t gap) {
  if (column_major) return {{rows, 1}, {columns, rows + gap}};
  return {{rows, columns + gap}, {columns, 1}};
}

void Problem::Reset() {
  for (const Operand* output : outputs_) output->Spoil();
}

std::string Problem::Verify() {
  for (const Operand* output : outputs_) {
    if (!output->Download()) return "it wrote between the elements of an output";
  }
  return Check();
}

std::string Problem::OutputBytes() const {
  std::string all;
  for (const Operand* output : outputs_) output->Download(), all += output->Bytes();
  return all;
}

double Epsilon(kw_dtype dtype) {
  struct {
    double operator()(float*) const { return 0x1p-24; }
    double operator()(Float16*) const { return 0x1p-11; }
    double operator()(BFloat16*) const { return 0x1p-8; }
  } epsilon_of;
  return WithFloat(dtype, nullptr, epsilon_of);
}

// Rounding errors grow like a random walk. The factor leaves room for its tail, and for tensor
// cores, which truncate.
double SumError(int64_t terms) {
  return Epsilon(KW_FP32) * (8 * std::sqrt(terms) + terms / 8.0 + 8);
}

std::vector<int64_t> Sample(int64_t total, int64_t most) {
  Random random(2);
  std::vector<int64_t> chosen;
  for (int64_t i = 0; i < Min(most, total); ++i) {
    chosen.push_back(most >= total || i == 0 ? i
                     : i == most - 1         ? total - 1
                                             : i * total / most + random.Below(total / most));
  }
  return chosen;
}

}  // namespace kw::bench
