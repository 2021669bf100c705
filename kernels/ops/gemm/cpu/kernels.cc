// What all the algorithms share: products that only scale, stacks, and threads.
#include "kernels/ops/gemm/cpu/kernels.h"

#include "kernels/ops/gemm/cpu/fused.h"

namespace kw::cpu {
namespace {

// Pieces of a stack for each thread, so that a slow core holds up no other.
constexpr int kPiecesPerThread = 8;

void ScaleC(const Product& g) {
  if (g.beta == 1) return;
  WithFloat(g.c.dtype, g.c.data, [&](auto* c) {
    for (int64_t row = 0; row < g.m; ++row) {
      for (int64_t column = 0; column < g.n; ++column) {
        auto* element = c + row * g.c.row_stride + column * g.c.column_stride;
        Assign(element, g.beta == 0 ? 0 : g.beta * ToFloat(*element));
      }
    }
  });
}

}  // namespace

// A part costs its products plus the loading of its operands.
Parts::Parts(int64_t m, int64_t n, int parts, int64_t row_unit, int64_t column_unit)
    : rows(m), columns(n) {
  constexpr double kProductsPerLoad = 32;
  const auto cost = [](double height, double width) {
    return height * width + kProductsPerLoad * (height + width);
  };
  for (int down = parts; down >= 1; --down) {
    const int64_t height = Min(m, RoundUp(CeilDiv(m, down), row_unit));
    const int64_t width = Min(n, RoundUp(CeilDiv(n, parts / down), column_unit));
    if (cost(height, width) < cost(rows, columns)) rows = height, columns = width;
  }
  across = CeilDiv(n, columns);
  count = CeilDiv(m, rows) * across;
}

int CpuGemm::Fitness(const Args& args) const {
  return instance_.Rank() / 100 * 100 + Suitability(Oriented(args));
}

void CpuGemm::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  if (args.k == 0 || args.alpha == 0) {
    for (int64_t index = 0; !arena.counting() && index < args.count; ++index)
      ScaleC(args.At(index));
    return;
  }
  const Product first = Oriented(args);
  const Team team(launch, CostOf(first) * args.count);
  if (args.count == 1 && team.threads() == 1) return RunPart(first, arena);
  const Team for_one(launch, CostOf(first));
  if (args.count >= team.threads() * kPiecesPerThread / 2 || for_one.threads() < team.threads()) {
    return ShareStack(args, team, arena);
  }
  if (arena.counting()) return RunOnThreads(first, team, arena);
  for (int64_t index = 0; index < args.count; ++index) {
    Arena again = arena;
    RunOnThreads(Oriented(args.At(index)), team, again);
  }
}

// Each thread takes whole products, in runs along the last axis.
void CpuGemm::ShareStack(const Args& args, const Team& team, Arena& arena) const {
  const auto shares =
      arena.TakeShares(team.threads(), [&](Arena& one) { RunPart(Oriented(args), one); });
  if (arena.counting()) return;
  kw_stack_axis last = args.stack[args.axes - 1];
  if (Transposes(args)) std::swap(last.a_stride, last.b_stride);
  const int64_t run = Min(last.count, CeilDiv(args.count, team.threads() * kPiecesPerThread));
  const int64_t runs = CeilDiv(last.count, run);
  team.For(args.count / last.count * runs, [&](int64_t task, int worker) {
    const int64_t start = task % runs * run;
    kw_stack_axis along = last;
    along.count = Min(run, last.count - start);
    Arena own = shares[worker];
    RunAlong(Oriented(args.At(task / runs * last.count + start)), along, own);
  });
}

void CpuGemm::RunAlong(Product g, const kw_stack_axis& axis, Arena& arena) const {
  for (int64_t index = 0; index < axis.count; ++index, Advance(g, axis, 1)) {
    Arena again = arena;
    RunPart(g, again);
  }
}

void CpuGemm::RunOnThreads(const Product& g, const Team& team, Arena& arena) const {
  const Parts parts(g.m, g.n, team.threads(), rows_, columns_);
  parts.Share(team, arena, [&](int64_t row, int64_t column, Arena& own) {
    RunPart(PartOf(g, row, column, parts.rows, parts.columns), own);
  });
}

const char* FusedGemm::Refusal(const Args& args) const {
  const bool fits = Oriented(args).c.column_stride == 1 || Gemm::IsEmpty(args);
  return fits ? nullptr : "it writes a C whose rows or columns are contiguous";
}

// Above the packed kernels only where it has an instruction that they do not use.
int FusedGemm::Suitability(const Product&) const {
  return ValuesPerStep(instance_.dtype) > instance_.steps().a_words ? 55 : 30;
}

void FusedGemm::RunPart(const Product& part, Arena& arena) const {
  MultiplyFused(instance_, tile_, {part}, arena);
}

}  // namespace kw::cpu
