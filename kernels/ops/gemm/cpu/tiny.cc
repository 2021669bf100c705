#include "kernels/ops/gemm/cpu/kernels.h"

namespace kw::cpu {
namespace {

constexpr int64_t kCachedFloats = 4096;

// One operand of a run of products. It is used in place if the tiles can, or else as fp32 copies.
class Operand {
 public:
  Operand(const kw_matrix& first, int64_t rows, int64_t columns, int64_t stride, bool any_layout)
      : rows_(rows),
        columns_(columns),
        stride_(stride),
        in_place_(first.dtype == KW_FP32 && (any_layout || first.column_stride == 1)),
        dense_(first.column_stride == 1 && first.row_stride == columns) {}

  int64_t stride() const { return in_place_ ? stride_ : rows_ * columns_; }
  int64_t FloatsOfCopy() const { return in_place_ ? 0 : rows_ * columns_; }

  kw_matrix View(const kw_matrix& first, float* copy) const {
    return in_place_ ? first : kw_matrix{copy, KW_FP32, columns_, 1};
  }

  // Calls body(matrix, rows, columns, its copy). A run of dense matrices is one, with a row each.
  template <class Body>
  void ForEachCopy(const kw_matrix& first, int64_t count, float* copy, const Body& body) const {
    if (in_place_) return;
    if (dense_) return body({first.data, first.dtype, stride_, 1}, count, rows_ * columns_, copy);
    for (int64_t i = 0; i < count; ++i) {
      body(Shifted(first, i * stride_), rows_, columns_, copy + i * rows_ * columns_);
    }
  }

 private:
  const int64_t rows_, columns_, stride_;
  const bool in_place_, dense_;
};

}  // namespace

int TinyGemm::Suitability(const Product& g) const {
  return g.m <= cache_.m && g.n <= cache_.n && g.k <= cache_.k ? 80 : 0;
}

void TinyGemm::RunPart(const Product& part, Arena& arena) const {
  RunAlong(part, {1, 0, 0, 0}, arena);
}

// Takes as many products together as the L1 cache holds.
void TinyGemm::RunAlong(Product g, const kw_stack_axis& axis, Arena& arena) const {
  const Operand a(g.a, g.m, g.k, axis.a_stride, true), b(g.b, g.k, g.n, axis.b_stride, false);
  const Operand c(g.c, g.m, g.n, axis.c_stride, false);
  const int64_t copied = a.FloatsOfCopy() + b.FloatsOfCopy() + c.FloatsOfCopy();
  float* const of_a = arena.Take<float>(kCachedFloats + copied);
  if (arena.counting()) return;

  const int64_t together = 1 + kCachedFloats / (g.m * g.k + g.k * g.n + g.m * g.n);
  float *const of_b = of_a + together * a.FloatsOfCopy(), *const of_c =
                                                              of_b + together * b.FloatsOfCopy();
  const auto load = [&](const kw_matrix& from, int64_t rows, int64_t columns, float* to) {
    isa_.Load(from, rows, columns, to, columns);
  };
  const auto store = [&](const kw_matrix& to, int64_t rows, int64_t columns, float* from) {
    isa_.store(from, columns, rows, columns, 1, g.beta, to);
  };
  for (int64_t done = 0; done < axis.count; done += together, Advance(g, axis, together)) {
    const int64_t count = Min(together, axis.count - done);
    a.ForEachCopy(g.a, count, of_a, load);
    b.ForEachCopy(g.b, count, of_b, load);
    Multiply({g.m, g.n, g.k, g.alpha, c.FloatsOfCopy() ? 0 : g.beta, a.View(g.a, of_a),
              b.View(g.b, of_b), c.View(g.c, of_c)},
             {count, a.stride(), b.stride(), c.stride()});
    c.ForEachCopy(g.c, count, of_c, store);
  }
}

// A tile goes through all the products before the next tile does.
void TinyGemm::Multiply(const Product& g, const kw_stack_axis& along) const {
  for (int64_t row = 0, height; row < g.m; row += height) {
    height = tile_.NextRows(g.m - row);
    for (int64_t column = 0; column < g.n; column += isa_.lanes) {
      tile_.functions[height - 1]({PartOf(g, row, column, height, isa_.lanes), along});
    }
  }
}

}  // namespace kw::cpu
