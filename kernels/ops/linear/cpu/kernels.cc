#include "kernels/ops/linear/cpu/kernels.h"

#include <numeric>

namespace kw::cpu {

namespace {

Layer LayerOf(const Linear::Args& args) {
  const kw_matrix b = args.weight_is_packed ? kw_matrix{args.weight.data, args.weight.dtype, 0, 0}
                                            : Transposed(args.weight);
  return {{args.m, args.n, args.k, 1, 0, args.x, b, args.out},
          args.weight_is_packed != 0,
          args.x_scale,
          args.weight_scale,
          args.bias,
          args.activation};
}

void FillWithZeros(const WeightFormat& format, char* groups, int64_t bytes) {
  const std::vector<float> zeros(format.values);
  for (int64_t at = 0; at < bytes; at += format.bytes) format.pack(zeros.data(), groups + at);
}

}  // namespace

int FusedLinear::Fitness(const Args& args) const {
  return 10 * instance_.Rank() + FitOfRows(instance_, args.m);
}

void FusedLinear::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const Layer layer = LayerOf(args);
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

const char* SkinnyLinear::Refusal(const Args& args) const {
  if (reads_rows_) {
    return args.weight.column_stride == 1 || args.k <= 1 ? nullptr : "it reads a row-major weight";
  }
  return args.weight.row_stride == 1 || args.n <= 1 || !args.k ? nullptr
                                                               : "it reads a column-major weight";
}

// Above every fused kernel of its width, whatever that multiplies with, while it holds the rows.
int SkinnyLinear::Fitness(const Args& args) const {
  return args.m > instance_.cache[0] ? 0
                                     : 10 * (instance_.Rank() + 50) + FitOfRows(instance_, args.m);
}

void SkinnyLinear::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const Layer whole = LayerOf(args);
  const Team team(launch, CostOf(whole.product));
  const Parts parts(args.m, args.n, team.threads(), args.m, columns_);
  parts.Share(team, arena, [&](int64_t, int64_t first, Arena& own) {
    const Layer layer = whole.Part(0, first, args.m, parts.columns);
    const Isa& isa = instance_.isa;
    const int64_t width = RoundUp(Min(layer.product.n, instance_.cache[1]), isa.lanes);
    float* const row_scales = own.Take<float>(Min(args.m, instance_.cache[0]));
    float *const column_scales = own.Take<float>(width), *const bias = own.Take<float>(width);
    const auto finish = [&](const Product& block, int64_t row, int64_t column, const float* sums,
                            int64_t ld) {
      if (!Widened(isa, layer.row_scales, row, block.m, row_scales))
        std::fill_n(row_scales, block.m, 1.0f);
      leaves_.finish(
          {nullptr, row_scales, Widened(isa, layer.column_scales, column, block.n, column_scales),
           Widened(isa, layer.bias, column, block.n, bias), 0, layer.activation, block.c, block.n},
          sums, ld, block.m);
    };
    product_->Sum(layer.product, own, std::cref(finish));
  });
}

const char* WeightPacker::Refusal(const Args& args) const {
  const bool has_type = args.bits || instance_.isa.StepsOf(args.weight.dtype);
  return has_type ? nullptr : "its instruction set lacks the type";
}

void WeightPacker::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  if (arena.counting()) return;
  Require(args.packed, "packed: the pointer is null");
  if (args.bits) return Quantize(args, launch);
  const Steps& steps = *instance_.isa.StepsOf(args.weight.dtype);
  const int64_t panel_bytes = PanelBytes(steps.dtype, args.k);
  constexpr int64_t kColumns = 4 * kPanelColumns;
  Team(launch, 16.0 * args.n * args.k).For(CeilDiv(args.n, kColumns), [&](int64_t task, int) {
    const int64_t first = task * kColumns, columns = Min(kColumns, args.n - first);
    char* const panels = static_cast<char*>(args.packed) + first / kPanelColumns * panel_bytes;
    // Packing pads only to a vector, and the layout is the same for vectors of every width.
    if (columns % kPanelColumns) {
      FillWithZeros(FormatOf(steps.dtype), panels + columns / kPanelColumns * panel_bytes,
                    panel_bytes);
    }
    steps.pack_panels(Transposed(From(args.weight, first, 0)), args.k, columns, panels,
                      kPanelColumns, 0);
  });
}

}  // namespace kw::cpu
