#include <algorithm>

#include "kernels/ops/gemm/problem.h"
#include "kernels/tests/suite.h"

namespace kw::test {
namespace {

using bench::GemmCase;
using bench::GemmProblem;
using bench::MatrixForm;

MatrixForm AnyForm(Random& random) {
  return {kw_dtype(OneOf(random, {KW_FP32, KW_FP32, KW_FP16, KW_BF16})), random.Below(2) == 1,
          OneOf(random, {0, 0, 3})};
}

// Any operands, but for what the family is documented to need.
GemmCase ForCpu(const Subject& kernel, Random& random, int64_t m, int64_t n, int64_t k) {
  GemmCase c = {m,
                n,
                k,
                AnyForm(random),
                AnyForm(random),
                AnyForm(random),
                random.Below(2) ? 1 : -0.75f,
                float(OneOf(random, {0, 0, 1, 2}))};
  if (kernel.Has("stream")) (n < m ? c.a : c.b).column_major = n < m;
  if (kernel.Has("dot")) (n < m ? c.a : c.b).column_major = n >= m;
  if (kernel.Has("fused")) c.a.dtype = c.b.dtype = *kernel.dtype();
  return c;
}

std::vector<Case> CpuCases(const Subject& kernel) {
  Random random = RandomFor(kernel);
  const int64_t depth = kernel.small ? 150 : 1061;
  std::vector<Case> cases = {Making<GemmProblem>("large", ForCpu(kernel, random, 131, 293, depth)),
                             Making<GemmProblem>("wide", ForCpu(kernel, random, 7, 1571, depth))};
  for (int i = 0; i < (kernel.small ? 12 : 30); ++i) {
    const int64_t m = OneOf(random, {1, 2, 5, 8, 13, 33, 70});
    const int64_t n = OneOf(random, {1, 3, 16, 23, 64, 97, 271});
    GemmCase c = ForCpu(kernel, random, m, n, OneOf(random, {1, 7, 16, 33, 67}));
    if (i % 4 == 0) c.stack = {OneOf(random, {1, 2, 3}), OneOf(random, {1, 2})};
    c.shares_b = random.Below(2);
    cases.push_back(Making<GemmProblem>(Join("random_", i), c));
  }
  GemmCase c = ForCpu(kernel, random, 8, 9, 7);
  c.stack = {3, kernel.small ? 20 : 2500};
  cases.push_back(Making<GemmProblem>("long_stack", c));
  c = ForCpu(kernel, random, 70, 300, depth / 5);
  c.stack = {2};
  cases.push_back(Making<GemmProblem>("stack_of_large", c));
  c = ForCpu(kernel, random, 5, 40, 9);
  c.size = 1e-20, c.beta = 0;
  cases.push_back(Making<GemmProblem>("subnormal", c));
  c.size = 1, c.alpha = 0, c.beta = -3;
  cases.push_back(Making<GemmProblem>("zero_alpha", c));
  return cases;
}

// One dtype. The layouts in the name, and sizes that are multiples of 16 bytes, need no copies.
std::vector<Case> DeviceCases(const Subject& kernel) {
  const kw_dtype dtype = *kernel.dtype();
  const bool a_columns = kernel.Has(Join(NameOf(dtype), "_column"));
  const bool b_columns = kernel.Has("row_column") || kernel.Has("column_column");
  const auto shaped = [&](int64_t m, int64_t n, int64_t k, float alpha = 1, float beta = 0,
                          int64_t gap = 0) {
    return GemmCase{
        m,     n,   k, {dtype, a_columns, gap}, {dtype, b_columns, gap}, {dtype, false, gap},
        alpha, beta};
  };
  // Given to the library as C^T = B^T A^T.
  const auto transposed = [](GemmCase c) {
    std::swap(c.m, c.n), std::swap(c.a, c.b);
    for (MatrixForm* form : {&c.a, &c.b, &c.c}) form->column_major ^= true;
    return c;
  };
  GemmCase stack = shaped(16, 24, 8);
  stack.stack = {2, 3};
  std::vector<std::pair<std::string, GemmCase>> shapes = {
      {"ragged", shaped(136, 264, 72, 0.5, -2, 8)},
      {"smallest", shaped(8, 8, 8)},
      {"column_major_c", transposed(shaped(40, 24, 56, 1, 1, 8))},
      {"no_depth", shaped(24, 40, 0, 1, 0.5, 8)},
      {"zero_alpha", shaped(24, 40, 16, 0, -3)},
      {"zero_alpha_and_beta", shaped(24, 40, 16, 0, 0, 8)},
      {"stack", stack}};
  stack = shaped(3, 5, 7), stack.stack = {4};
  GemmCase shared_rows = shaped(24, 40, 16);
  shared_rows.a = {dtype, false, -16};
  shapes.insert(shapes.end(), {{"one_row", shaped(1, 40, 72)},
                               {"odd_rows", shaped(131, 40, 72)},
                               {"deep", shaped(9, 24, 840)},
                               {"odd_columns", shaped(5, 257, 16)},
                               {"shared_rows", shared_rows},
                               {"odd_stack", stack}});
  if (!kernel.small) {
    shapes.push_back({"vocabulary", shaped(100, 50257, 768)});
    shapes.push_back({"many_waves", shaped(4096, 4096, 1024)});
    shapes.push_back({"many_ragged_waves", shaped(3000, 4360, 520, 1, 1)});
  }
  Random random = RandomFor(kernel);
  for (int i = 0; i < (kernel.small ? 4 : 20); ++i) {
    const auto size = [&] { return 8 + 8 * random.Below(kernel.small ? 8 : 75); };
    const int64_t m = size(), n = size(), k = size(), gap = 8 * random.Below(3);
    const GemmCase c = shaped(m, n, k, random.NearlyNormal(), i % 3 * 0.5, gap);
    shapes.push_back({Join("random_", i), i % 2 ? transposed(c) : c});
  }
  for (int i = 0; i < 8; ++i) {
    const auto size = [&] { return OneOf(random, {1, 2, 8, 15, 40, 67}); };
    GemmCase c = {size(),          size(),          size(), AnyForm(random),
                  AnyForm(random), AnyForm(random), -1,     i % 2 * 2.f};
    c.a.dtype = c.b.dtype = c.c.dtype = dtype;
    shapes.push_back({Join("any_form_", i), c});
  }
  std::vector<Case> cases;
  for (const auto& [name, shape] : shapes) cases.push_back(Making<GemmProblem>(name, shape));

  const auto refuses = [&](const char* name, const char* message, void (*change)(kw_matmul_args&)) {
    cases.push_back(Failing<kw_matmul_args>(Making<GemmProblem>("", shaped(16, 16, 16)), name,
                                            KW_UNSUPPORTED, message,
                                            [=](auto& args, Problem&) { change(args); }));
  };
  refuses("mixed_types", "it gives results in",
          [](auto& g) { g.c.dtype = g.a.dtype == KW_FP16 ? KW_BF16 : KW_FP16; });
  refuses("huge_size", "2^30", [](auto& g) { g.m = int64_t{1} << 31; });
  return cases;
}

std::vector<Case> GroupedCases(const Subject& kernel) {
  Random random = RandomFor(kernel);
  const auto grouped = [&](const std::string& name, std::vector<int64_t> ends, int64_t n,
                           int64_t k) {
    const GemmCase c = {ends.back(), n, k, AnyForm(random), AnyForm(random), AnyForm(random)};
    return Making<bench::GroupedProblem>(name, c, ends);
  };
  std::vector<Case> cases = {grouped("uneven", {150, 150, 151, 160, 190, 195}, 200, 130),
                             grouped("no_rows", {0, 0}, 8, 8), grouped("no_depth", {2, 5}, 8, 0)};
  for (int i = 0; i < 12; ++i) {
    std::vector<int64_t> ends(1 + random.Below(6));
    for (int64_t& end : ends) end = random.Below(60);
    std::sort(ends.begin(), ends.end());
    const int64_t n = 1 + random.Below(300);
    cases.push_back(grouped(Join("random_", i), ends, n, 1 + random.Below(70)));
  }
  for (const auto& [group, end] : {std::pair{0, -1}, {1, 1}, {1, 99}, {2, 5}}) {
    cases.push_back(Failing<kw_grouped_matmul_args>(
        grouped("", {2, 4, 6}, 8, 8), Join("end_", group, "_at_", end), KW_INVALID_ARGUMENT,
        Join("group_ends[", group, "]: "), [group = group, end = end](auto& args, Problem&) {
          const_cast<int64_t*>(args.group_ends)[group] = end;
        }));
  }
  return cases;
}

const AddCases kGemm(KW_GEMM, [](const Subject& kernel) {
  return kernel.on_device ? DeviceCases(kernel) : CpuCases(kernel);
});
const AddCases kGrouped(KW_GROUPED_MATMUL, GroupedCases);

}  // namespace
}  // namespace kw::test
