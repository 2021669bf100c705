#include "kernels/gemm/cpu_gemm.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/machine.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/runtime/views.h"

namespace kw::cpu {
namespace {

void ScaleC(const kw_gemm_args& args) {
  if (args.beta == 1) return;
  WithType(args.c.dtype, args.c.data, [&](auto* c) {
    for (int64_t row = 0; row < args.m; ++row) {
      for (int64_t column = 0; column < args.n; ++column) {
        auto* element = c + row * args.c.row_stride + column * args.c.column_stride;
        Assign(element, args.beta == 0 ? 0 : args.beta * ToFloat(*element));
      }
    }
  });
}

// The size of each thread's part of C. A part costs its products plus the loading of its operands.
std::pair<int64_t, int64_t> PartShape(int64_t m, int64_t n, int threads, int rows, int columns) {
  constexpr double kProductsPerLoad = 32;
  std::pair<int64_t, int64_t> best{m, n};
  const auto cost = [](const std::pair<int64_t, int64_t>& part) {
    return double(part.first) * part.second + kProductsPerLoad * (part.first + part.second);
  };
  for (int down = threads; down >= 1; --down) {
    const std::pair part{Min(m, RoundUp(CeilDiv(m, down), rows)),
                         Min(n, RoundUp(CeilDiv(n, threads / down), columns))};
    if (cost(part) < cost(best)) best = part;
  }
  return best;
}

}  // namespace

kw_gemm_args PartOf(const kw_gemm_args& g, int64_t row, int64_t column, int64_t rows,
                    int64_t columns) {
  return {Min(rows, g.m - row), Min(columns, g.n - column), g.k, g.alpha, g.beta, From(g.a, row, 0),
          From(g.b, 0, column), From(g.c, row, column)};
}

int64_t EvenStep(int64_t total, int64_t limit, int64_t unit) {
  if (total <= limit) return total;
  return Min(limit, RoundUp(CeilDiv(total, CeilDiv(total, limit)), unit));
}

const char* CpuGemm::Refusal(const kw_gemm_args&) const { return WhyUnusable(isa_); }

int CpuGemm::Fitness(const kw_gemm_args& args) const {
  return 10 * isa_.rank + Suitability(Oriented(args));
}

void CpuGemm::Run(const kw_gemm_args& given, const kw_options& options) const {
  if (given.k == 0 || given.alpha == 0) return ScaleC(given);
  const kw_gemm_args args = Oriented(given);
  // With few rows the time goes to reading B, so count as if there were more.
  const double operations = 2.0 * std::max<int64_t>(args.m, 8) * args.n * args.k;
  const int threads = ThreadsFor(operations, options.threads);
  threads == 1 ? RunPart(args) : RunOnThreads(args, threads);
}

void CpuGemm::RunOnThreads(const kw_gemm_args& args, int threads) const {
  const auto shape = PartShape(args.m, args.n, threads, rows_, columns_);
  const int64_t across = CeilDiv(args.n, shape.second);
  ParallelFor(threads, CeilDiv(args.m, shape.first) * across, [&](int64_t part) {
    const auto [rows, columns] = shape;
    RunPart(PartOf(args, part / across * rows, part % across * columns, rows, columns));
  });
}

}  // namespace kw::cpu
