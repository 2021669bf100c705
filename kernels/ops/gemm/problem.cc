#include "kernels/ops/gemm/problem.h"

#include <numeric>

namespace kw::bench {
namespace {

int64_t CountOf(const std::vector<int64_t>& stack) {
  return std::accumulate(stack.begin(), stack.end(), int64_t{1}, std::multiplies());
}

int64_t InputBytes(const GemmCase& c, int64_t of_a, int64_t of_b) {
  const double bytes =
      double(c.k) * (of_a * c.m * SizeOf(c.a.dtype) + of_b * c.n * SizeOf(c.b.dtype));
  return std::min(bytes, 0x1p60);
}

std::vector<Axis> Stacked(const std::vector<int64_t>& stack, int64_t rows, int64_t columns,
                          const MatrixForm& form, bool shared = false) {
  std::vector<Axis> axes = MatrixAxes(rows, columns, form.column_major, form.gap);
  const Axis outer = axes[form.column_major];
  int64_t stride = outer.size * outer.stride;
  for (size_t axis = stack.size(); axis-- > 0; stride *= stack[axis]) {
    axes.insert(axes.begin(), {stack[axis], shared && axis == 0 ? 0 : stride});
  }
  return axes;
}

}  // namespace

GemmProblem::GemmProblem(const Device& device, const GemmCase& c)
    : case_(c),
      a_(device, c.a.dtype, Stacked(c.stack, c.m, c.k, c.a),
         InputBytes(c, 1, 1) * CountOf(c.stack)),
      b_(device, c.b.dtype, Stacked(c.stack, c.k, c.n, c.b, c.shares_b),
         InputBytes(c, 1, 1) * CountOf(c.stack)),
      c_(device, c.c.dtype, Stacked(c.stack, c.m, c.n, c.c)) {
  outputs_ = {&c_};
  const int64_t count = CountOf(c.stack);
  operations = 2.0 * count * c.m * c.n * c.k;
  bytes = count * (InputBytes(c, 1, 1) + c.m * c.n * SizeOf(c.c.dtype));
  for (size_t axis = 0; axis < c.stack.size(); ++axis) {
    stack_.push_back({c.stack[axis], a_.stride(axis), b_.stride(axis), c_.stride(axis)});
  }
  if (c.alpha != 0) a_.FillRandom(11, c.size), b_.FillRandom(12, c.size);
  GemmProblem::Reset();
  const kw_matrix a = a_.Matrix(Side::kHost), b = b_.Matrix(Side::kHost);
  for (int64_t index = 0; index < count; ++index) {
    Product g = {c.m, c.n, c.alpha == 0 ? 0 : c.k, c.alpha, c.beta, a, b, c_.Matrix(Side::kHost)};
    for (int64_t axis = stack_.size(), rest = index; axis-- > 0; rest /= stack_[axis].count) {
      Advance(g, stack_[axis], rest % stack_[axis].count);
    }
    references_.emplace_back(g);
  }
}

const void* GemmProblem::Args(Side side) {
  const GemmCase& g = case_;
  const kw_matrix a = a_.Matrix(side), b = b_.Matrix(side), c = c_.Matrix(side);
  const int64_t axes = stack_.size();
  args_ = {sizeof args_, g.m, g.n, g.k, g.alpha, g.beta, a, b, c, axes, stack_.data()};
  return &args_;
}

void GemmProblem::Reset() { case_.beta == 0 ? c_.Spoil() : c_.FillRandom(13); }

std::string GemmProblem::Check() {
  for (size_t index = 0; index < references_.size(); ++index) {
    const std::string fault = references_[index].Check();
    if (!fault.empty()) return stack_.empty() ? fault : Join("product ", index, ": ", fault);
  }
  return "";
}

GroupedProblem::GroupedProblem(const Device& device, const GemmCase& c,
                               const std::vector<int64_t>& group_ends)
    : case_(c),
      groups_(group_ends.size()),
      a_(device, c.a.dtype, Stacked({}, c.m, c.k, c.a), InputBytes(c, 1, groups_)),
      b_(device, c.b.dtype, Stacked({groups_}, c.k, c.n, c.b), InputBytes(c, 1, groups_)),
      c_(device, c.c.dtype, Stacked({}, c.m, c.n, c.c)),
      ends_(device, KW_INT64, {{groups_, 1}}) {
  outputs_ = {&c_};
  operations = 2.0 * c.m * c.n * c.k;
  bytes = InputBytes(c, 1, Min(groups_, c.m)) + c.m * c.n * SizeOf(c.c.dtype);
  a_.FillRandom(11);
  b_.FillRandom(12);
  std::copy(group_ends.begin(), group_ends.end(),
            reinterpret_cast<int64_t*>(ends_.At(Side::kHost)));
  ends_.Upload();
}

const void* GroupedProblem::Args(Side side) {
  args_ = {sizeof args_,    case_.m,         case_.n,
           case_.k,         groups_,         reinterpret_cast<int64_t*>(ends_.At(side)),
           a_.Matrix(side), b_.Matrix(side), c_.Matrix(side),
           b_.stride(0)};
  return &args_;
}

std::string GroupedProblem::Check() {
  Args(Side::kHost);
  for (int64_t group = 0, first = 0; group < groups_; first = args_.group_ends[group++]) {
    const int64_t rows = args_.group_ends[group] - first;
    const std::string fault =
        GemmReference(GroupedMatmul::RowsOf(args_, group, first, rows)).Check();
    if (!fault.empty()) return Join("group ", group, ": ", fault);
  }
  return "";
}

}  // namespace kw::bench
