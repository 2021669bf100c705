#include "kernels/linear/cpu/kernels.h"

#include <numeric>

#include "kernels/gemm/cpu/kernels.h"

namespace kw::cpu {

// Best when one cache tile holds every row, so that the weight is read once; and then the lower
// the better. Otherwise the higher.
int FusedLinear::Fitness(const Args& args) const {
  const int64_t rows = instance_.cache[0];
  const int size = 64 - __builtin_clzl(rows);
  return 10 * instance_.Rank() + (args.m <= rows ? 99 - size : size);
}

void FusedLinear::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const Layer layer = {{args.m, args.n, args.k, 1, 0, args.x,
                        args.weight_is_packed ? kw_matrix{args.weight.data, args.weight.dtype, 0, 0}
                                              : Transposed(args.weight),
                        args.out},
                       args.weight_is_packed != 0,
                       args.x_scale,
                       args.weight_scale,
                       args.bias,
                       args.activation};
  const double cost = CostOf(layer.product);
  const Team team(launch, cost);
  if (team.threads() == 1) return MultiplyFused(instance_, tile_, layer, arena);

  // Large layers get more parts than threads, so that a slow core holds up no other.
  constexpr double kCostOfPart = 50e6;
  const int each =
      args.weight_is_packed ? std::clamp(cost / team.threads() / kCostOfPart, 1.0, 8.0) : 1;
  const Parts parts(args.m, args.n, each * team.threads(), tile_.rows,
                    std::lcm(tile_.columns, kPanelColumns));
  parts.Share(team, arena, [&](int64_t row, int64_t column, Arena& own) {
    MultiplyFused(instance_, tile_, layer.Part(row, column, parts.rows, parts.columns), own);
  });
}

const char* WeightPacker::Refusal(const Args& args) const {
  return instance_.isa.StepsOf(args.weight.dtype) ? nullptr : "its instruction set lacks the type";
}

void WeightPacker::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  if (arena.counting()) return;
  Require(args.packed, "packed: the pointer is null");
  const Steps& steps = *instance_.isa.StepsOf(args.weight.dtype);
  const int64_t panel_bytes = PanelBytes(steps.dtype, args.k);
  constexpr int64_t kColumns = 4 * kPanelColumns;
  Team(launch, 16.0 * args.n * args.k).For(CeilDiv(args.n, kColumns), [&](int64_t task, int) {
    const int64_t first = task * kColumns, columns = Min(kColumns, args.n - first);
    char* const panels = static_cast<char*>(args.packed) + first / kPanelColumns * panel_bytes;
    // Packing pads only to a vector, and the layout is the same for vectors of every width.
    if (columns % kPanelColumns) {
      std::memset(panels + columns / kPanelColumns * panel_bytes,
                  steps.dtype == KW_INT8 ? kInt8Offset : 0, panel_bytes);
    }
    steps.pack_panels(Transposed(From(args.weight, first, 0)), args.k, columns, panels,
                      kPanelColumns, 0);
  });
}

}  // namespace kw::cpu
