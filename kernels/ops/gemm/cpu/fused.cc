#include "kernels/ops/gemm/cpu/fused.h"

#include <algorithm>

namespace kw::cpu {
namespace {

// Rows of A that are packed at once: enough to transpose by vectors, and few enough for L1 or L2.
constexpr int64_t kBandRows = 48;

kw_vector From(kw_vector vector, int64_t first) {
  if (vector.data) vector.data = kw::From(AsRow(vector), 0, first).data;
  return vector;
}

// A block of B stays in the cache while every row of a block of A passes over it. The passes share
// the prefetching of the next block, so that memory is read at an even rate.
class Call {
 public:
  Call(const Instance& instance, const FusedTile& tile, const Layer& layer, Arena& arena)
      : isa_(instance.isa),
        steps_(instance.steps()),
        tile_(tile),
        layer_(layer),
        g_(layer.product),
        rows_(EvenStep(g_.m, instance.cache[0], tile.rows)),
        columns_(Min(RoundUp(g_.n, kPanelColumns), instance.cache[1])),
        depth_(EvenStep(g_.k, instance.cache[2], 16 * ValuesPerStep(steps_.dtype))),
        band_(RoundUp(kBandRows, tile.rows)),
        row_bytes_(kPanelColumns * StepBytes(steps_.dtype)),
        ld_sums_(Staggered(columns_)) {
    // Sized by bounds that never fall as a part grows, so the largest part's arena serves all.
    const int64_t rows = Min(g_.m, instance.cache[0]), depth = Min(g_.k, instance.cache[2]);
    lda_ = Staggered(RoundUp(steps_.StepsIn(depth), 16) * steps_.a_words);
    packed_a_ = arena.Take<Word>(Min(rows, band_), lda_);
    packed_b_ = arena.Take<char>(layer.b_is_packed ? 0 : columns_ / kPanelColumns,
                                 steps_.StepsIn(depth), row_bytes_);
    sums_ = arena.Take<Word>(g_.k > depth ? rows : tile.rows, ld_sums_);
    row_offsets_ = arena.Take<int32_t>(rows);
    row_scales_ = arena.Take<float>(rows);
    column_scales_ = arena.Take<float>(columns_);
    bias_ = arena.Take<float>(columns_);
  }

  void Run() const {
    for (int64_t row = 0; row < g_.m; row += rows_) {
      const int64_t rows = Min(rows_, g_.m - row);
      DescribeRows(row, rows);
      for (int64_t column = 0; column < g_.n; column += columns_) {
        const int64_t columns = Min(columns_, g_.n - column);
        const Epilogue epilogue = {
            row_offsets_,
            row_scales_,
            Widened(isa_, layer_.column_scales, column, columns, column_scales_),
            Widened(isa_, layer_.bias, column, columns, bias_),
            g_.beta,
            layer_.activation,
            kw::From(g_.c, row, column),
            columns};
        int64_t k = 0;
        do MultiplyBlock(row, rows, column, k, epilogue);
        while ((k += depth_) < g_.k);
      }
    }
  }

 private:
  void DescribeRows(int64_t first, int64_t rows) const {
    if (!Widened(isa_, layer_.row_scales, first, rows, row_scales_)) {
      std::fill_n(row_scales_, rows, g_.alpha);
    }
    if (steps_.dtype != KW_INT8) return;
    for (int64_t row = 0; row < rows; ++row) {
      const auto* values = static_cast<const int8_t*>(kw::From(g_.a, first + row, 0).data);
      row_offsets_[row] =
          steps_.b_offset ? steps_.b_offset * isa_.sum_bytes(values, g_.k, g_.a.column_stride) : 0;
    }
  }

  const char* PackedAt(int64_t column, int64_t k) const {
    return static_cast<const char*>(g_.b.data) +
           (column / kPanelColumns * steps_.StepsIn(g_.k) + steps_.StepsIn(k)) * row_bytes_;
  }

  bool IsReadInPlace(const kw_matrix& a, int64_t depth) const {
    const int64_t size = SizeOf(a.dtype);
    return steps_.reads_a_in_place && a.column_stride == 1 &&
           (reinterpret_cast<uintptr_t>(a.data) | a.row_stride * size | depth * size) % 4 == 0;
  }

  void MultiplyBlock(int64_t first_row, int64_t rows, int64_t column, int64_t k,
                     const Epilogue& epilogue) const {
    const int64_t depth = Min(depth_, g_.k - k), steps = steps_.StepsIn(depth);
    const bool last = k + depth == g_.k;
    FusedArgs args = {};
    args.steps = steps;
    args.ld_sums = ld_sums_;
    args.resume = k > 0;
    args.epilogue = last ? &epilogue : nullptr;

    const char *b = packed_b_, *next = packed_b_;
    if (layer_.b_is_packed) {
      b = PackedAt(column, k);
      next = last ? PackedAt(column + columns_ < g_.n ? column + columns_ : 0, 0)
                  : PackedAt(column, k + depth);
      args.panel_bytes = steps_.StepsIn(g_.k) * row_bytes_;
    } else {
      const kw_matrix block = kw::From(g_.b, k, column);
      const int64_t ahead = block.row_stride == 1 ? kPanelColumns * block.column_stride
                                                  : kPanelColumns * block.row_stride;
      steps_.pack_panels(block, depth, epilogue.columns, packed_b_, kPanelColumns,
                         ahead * SizeOf(block.dtype));
      args.panel_bytes = steps * row_bytes_;
      // What follows a dense block in memory is the weight's next block, or the stack's next B.
      if (Max(block.row_stride * depth, block.column_stride * epilogue.columns) ==
          depth * epilogue.columns) {
        next = static_cast<const char*>(kw::Shifted(block, depth * epilogue.columns).data);
      }
    }
    if (next != packed_b_) args.prefetch_step = CeilDiv(row_bytes_, CeilDiv(rows, tile_.rows));

    const kw_matrix a = kw::From(g_.a, first_row, k);
    const bool in_place = IsReadInPlace(a, depth);
    const int64_t band = in_place ? rows : band_;
    int64_t prefetched = 0;
    for (int64_t start = 0; start < rows; start += band) {
      const int64_t end = Min(start + band, rows);
      const Word* band_of_a = static_cast<const Word*>(a.data);
      args.lda = a.row_stride * SizeOf(a.dtype) / 4;
      if (!in_place) {
        steps_.pack_rows(kw::From(a, start, 0), end - start, depth, packed_a_, lda_, 0);
        band_of_a = packed_a_;
        args.lda = lda_;
      }
      for (int64_t row = start, height; row < end; row += height) {
        height = tile_.NextRows(end - row);
        args.a = band_of_a + (row - start) * args.lda;
        args.row = row;
        // After a block's last rows come its first again, in the next part of K.
        args.next_a =
            sizeof(Word) * (row + height < end ? height * args.lda
                            : in_place ? (last ? -steps_.StepsIn(k) : steps) - row * args.lda
                                       : 0);
        MultiplyRows(args, height, epilogue.columns, b, next + prefetched);
        prefetched += steps * args.prefetch_step;
        if (prefetched >= steps * row_bytes_) prefetched = args.prefetch_step = 0;
      }
    }
  }

  void MultiplyRows(FusedArgs& args, int64_t height, int64_t columns, const char* b,
                    const char* next) const {
    for (uint64_t column = 0; int64_t(column) < columns; column += tile_.columns) {
      const int64_t offset = column / kPanelColumns * args.panel_bytes +
                             column % kPanelColumns * row_bytes_ / kPanelColumns;
      args.b = b + offset;
      args.prefetch = next + offset;
      args.sums = sums_ + (g_.k > depth_ ? args.row : 0) * ld_sums_ + column;
      args.column = column;
      tile_.For(height, Min(tile_.columns, columns - column))(args);
    }
  }

  const Isa& isa_;
  const Steps& steps_;
  const FusedTile& tile_;
  const Layer& layer_;
  const Product& g_;
  const int64_t rows_, columns_, depth_, band_;
  const int64_t row_bytes_;  // Of one step of one panel.
  const int64_t ld_sums_;
  int64_t lda_;
  Word *packed_a_, *sums_;
  char* packed_b_;
  int32_t* row_offsets_;
  float *row_scales_, *column_scales_, *bias_;
};

}  // namespace

const float* Widened(const Isa& isa, const kw_vector& vector, int64_t first, int64_t count,
                     float* to) {
  if (!vector.data) return nullptr;
  isa.Load(AsRow(From(vector, first)), 1, count, to, 0);
  return to;
}

Layer Layer::Part(int64_t row, int64_t column, int64_t rows, int64_t columns) const {
  Layer part = {PartOf(product, row, column, rows, columns),
                b_is_packed,
                From(row_scales, row),
                From(column_scales, column),
                From(bias, column),
                activation};
  if (b_is_packed) {
    part.product.b.data = static_cast<char*>(product.b.data) +
                          column / kPanelColumns * PanelBytes(product.b.dtype, product.k);
  }
  return part;
}

void MultiplyFused(const Instance& instance, const FusedTile& tile, const Layer& layer,
                   Arena& arena) {
  const Call call(instance, tile, layer, arena);
  if (!arena.counting()) call.Run();
}

}  // namespace kw::cpu
