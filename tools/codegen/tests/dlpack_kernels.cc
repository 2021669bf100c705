#include <cmath>
#include <cstring>

#include "kernels/python/tensor.h"
#include "tools/codegen/dlpack_fixture.h"

namespace fixture::kernels {

using kw::ops::Launch;
using kw::ops::Tensor;

namespace {

double At(const Tensor& tensor, int64_t index) {
  int64_t offset = 0;
  for (int axis = tensor.rank() - 1; axis >= 0; index /= tensor.size(axis--)) {
    offset += index % tensor.size(axis) * tensor.stride(axis);
  }
  return static_cast<const double*>(tensor.data)[offset];
}

}  // namespace

void Repeat(const Launch&, const Tensor& points, int64_t count, const std::optional<Tensor>& shift,
            bool, const Tensor& out, const Tensor& axes, const std::optional<Tensor>& caller) {
  int64_t total = 1;
  for (int axis = 0; axis < out.rank(); ++axis) total *= out.size(axis);
  for (int64_t index = 0; index < total; ++index) {
    const int64_t source = index / (3 * count) * 3 + index % 3;
    static_cast<double*>(out.data)[index] = At(points, source) + (shift ? At(*shift, source) : 0);
  }
  *static_cast<int64_t*>(axes.data) = points.rank();
  if (caller) std::memset(caller->data, 9, 2);
}

void Echo(const Launch&, const Tensor&, const std::vector<int64_t>& shapes,
          const std::array<int64_t, 3>& launch, double real, const std::optional<double>& maybe,
          const std::string& text, const std::optional<std::array<int64_t, 2>>& pair, int64_t last,
          const Tensor& out) {
  std::string line;
  for (const int64_t value : shapes) line += kw::Join(value, ",");
  line += kw::Join(" ", launch[2], " ", real, " ", maybe.value_or(-1), " ", text, " ",
                   pair ? (*pair)[1] : -1, " ", last);
  line.resize(64, ' ');
  line.copy(static_cast<char*>(out.data), 64);
}

void Old(const Launch&, const Tensor& self, const Tensor&) {
  if (!self.empty()) throw std::logic_error("the kernel's own failure");
}

void Exponential(const Launch&, const Tensor& x, const Tensor& out) {
  for (int64_t i = 0; i < x.size(0); ++i) {
    static_cast<double*>(out.data)[i] = std::exp(static_cast<const double*>(x.data)[i]);
  }
}

// Trusts what its entry declares.
void Add(const Launch&, const Tensor& x, const Tensor& y, const Tensor& z, const Tensor& out) {
  int64_t count = 1;
  for (int axis = 0; axis < out.rank(); ++axis) count *= out.size(axis);
  const auto at = [](const Tensor& tensor) { return static_cast<double*>(tensor.data); };
  for (int64_t i = 0, n = out.size(-1); i < count; ++i) {
    at(out)[i] = at(x)[i] + at(y)[i] + at(z)[i / n % z.size(0) * z.stride(0) + i % n];
  }
}

void Shapes(const Launch&, const Tensor& grid, const Tensor& shared, const std::string&,
            const std::array<int64_t, 2>&, const std::string&,
            const std::optional<std::vector<std::optional<int64_t>>>& gaps, const Tensor& out,
            const Tensor& seen) {
  std::memset(out.data, 0, out.size(0) * out.size(1) * kw::ops::ElementBytes(out.dtype));
  const int64_t facts[] = {grid.stride(-1), shared.size(0), shared.stride(0),
                           gaps ? gaps->at(0).value_or(-1) : 0};
  std::memcpy(seen.data, facts, sizeof facts);
}

}  // namespace fixture::kernels
