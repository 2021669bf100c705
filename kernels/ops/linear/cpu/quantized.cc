#include <algorithm>

#include "kernels/ops/linear/cpu/kernels.h"

namespace kw::cpu {
namespace {

// The order of a sum depends on K alone, so no part and no count of threads changes a bit.
class Call {
 public:
  Call(const Instance& instance, const QuantizedTile& tile, const LinearLeaves& leaves,
       const Linear::Args& args, const Team& team, Arena& arena)
      : isa_(instance.isa),
        tile_(tile),
        leaves_(leaves),
        args_(args),
        team_(team),
        blocks_(CeilDiv(args.k, kBlock)),
        rows_(EvenStep(args.m, instance.cache[0], tile.rows)),
        columns_(Min(instance.cache[1], RoundUp(args.n, kPanelColumns))),
        depth_(EvenStep(blocks_, instance.cache[2] / kBlock, 1)),
        x_(arena.Take<RoundedBlock>(rows_, blocks_)),
        row_scales_(arena.Take<float>(rows_)),
        rooms_(arena.TakeShares(team.threads(), [&](Arena& one) { Room(*this, one); })) {}

  void Run(kw_dtype dtype) {
    header_ = ReadQuantizedHeader(args_.weight.data, args_.n, args_.k);
    Require(header_.bits == (dtype == KW_Q4 ? 4 : 8), "weight: its dtype is ", NameOf(dtype),
            ", and it has ", int{header_.bits}, " bits");
    layout_ = LayoutOf(header_);
    // Long runs of columns keep the memory busy. Large calls get more of them than threads, so that
    // a slow core holds up no other.
    constexpr double kCostOfRun = 50e6;
    const double cost = 2.0 * Max(rows_, 8) * args_.n * args_.k / team_.threads();
    const int runs = team_.threads() * int(std::clamp(cost / kCostOfRun, 1.0, 8.0));
    const int64_t run = RoundUp(CeilDiv(args_.n, team_.threads() > 1 ? runs : 1), columns_);
    for (int64_t row = 0; row < args_.m; row += rows_) {
      const int64_t rows = Min(rows_, args_.m - row);
      if (!Widened(isa_, args_.x_scale, row, rows, row_scales_)) std::fill_n(row_scales_, rows, 1);
      for (int64_t at = 0; at < rows; ++at) row_scales_[at] *= header_.factor;
      team_.For(CeilDiv(rows, kRowsOfTask), [&](int64_t task, int worker) {
        Round(row, rows, task * kRowsOfTask, Room(*this, rooms_[worker]));
      });
      team_.For(CeilDiv(args_.n, run), [&](int64_t task, int worker) {
        const Room room(*this, rooms_[worker]);
        const int64_t end = Min(args_.n, (task + 1) * run);
        for (int64_t column = task * run; column < end; column += columns_) {
          Multiply(row, rows, column, end, room);
        }
      });
    }
  }

 private:
  static constexpr int64_t kRowsOfTask = 16, kLeadBytes = 6 << 10;

  // One thread's.
  struct Room {
    Room(const Call& call, Arena&& arena) : Room(call, arena) {}
    Room(const Call& call, Arena& arena)
        : row(arena.Take<float>(call.blocks_, kBlock)),
          sums(arena.Take<float>(call.rows_, call.columns_)),
          column_scales(arena.Take<float>(call.columns_)),
          bias(arena.Take<float>(call.columns_)) {}

    float *const row, *const sums, *const column_scales, *const bias;
  };

  // All the rows of one part of K lie together, so that the tiles read them in address order.
  RoundedBlock* RowOfX(int64_t rows, int64_t row, int64_t block) const {
    return x_ + block * rows + row * Min(depth_, blocks_ - block);
  }

  void Round(int64_t first_row, int64_t rows, int64_t start, const Room& room) const {
    for (int64_t row = start; row < Min(rows, start + kRowsOfTask); ++row) {
      isa_.Load(From(args_.x, first_row + row, 0), 1, args_.k, room.row, 0);
      std::fill(room.row + args_.k, room.row + blocks_ * kBlock, 0);
      for (int64_t block = 0; block < blocks_; block += depth_) {
        leaves_.round[header_.bits == 8](room.row + block * kBlock, Min(depth_, blocks_ - block),
                                         RowOfX(rows, row, block));
      }
    }
  }

  const char* PanelOf(int64_t column) const {
    return static_cast<const char*>(args_.weight.data) + sizeof header_ +
           column / kPanelColumns * layout_.panel_bytes;
  }

  // One block of columns. Between them its tiles prefetch the next one, in address order.
  void Multiply(int64_t first_row, int64_t rows, int64_t first, int64_t end,
                const Room& room) const {
    const int64_t columns = Min(columns_, end - first), per_group = header_.group_size / kBlock;
    const int64_t tiles = CeilDiv(rows, tile_.rows) * CeilDiv(columns, tile_.columns);
    // One tile on one panel reads in that order itself, and does best with a shorter lead.
    const bool follows = tiles == 1 && columns_ == kPanelColumns;
    const int64_t ahead = follows ? columns : Min(columns_, end - first - columns);
    QuantizedArgs args = {};
    args.header = &header_, args.layout = &layout_, args.ld = columns_;
    args.prefetch =
        follows ? PanelOf(first) + layout_.codes + kLeadBytes : PanelOf(first + columns_);
    args.prefetch_step =
        CeilDiv(CeilDiv(ahead, kPanelColumns) * layout_.panel_bytes, Max(blocks_ * tiles, 1));
    std::fill_n(room.sums, rows * columns_, 0.0f);
    for (int64_t block = 0; block < blocks_; block += depth_) {
      args.first_block = block, args.blocks = Min(depth_, blocks_ - block);
      args.group = block / per_group, args.blocks_left = per_group - block % per_group;
      for (int64_t row = 0, height; row < rows; row += height) {
        height = tile_.NextRows(rows - row);
        args.x = RowOfX(rows, row, block);
        for (int64_t column = 0; column < columns; column += tile_.columns) {
          args.panel = PanelOf(first + column), args.column = column % kPanelColumns;
          args.sums = room.sums + row * columns_ + column;
          tile_.For(height, Min(tile_.columns, columns - column))(args);
          args.prefetch += args.blocks * args.prefetch_step;
        }
      }
    }
    leaves_.finish({nullptr, row_scales_,
                    Widened(isa_, args_.weight_scale, first, columns, room.column_scales),
                    Widened(isa_, args_.bias, first, columns, room.bias), 0, args_.activation,
                    From(args_.out, first_row, first), columns},
                   room.sums, columns_, rows);
  }

  const Isa& isa_;
  const QuantizedTile& tile_;
  const LinearLeaves& leaves_;
  const Linear::Args& args_;
  const Team& team_;
  const int64_t blocks_, rows_, columns_, depth_;  // The last counts blocks too.
  RoundedBlock* const x_;
  float* const row_scales_;
  const Arena::Shares rooms_;
  QuantizedHeader header_;
  QuantizedLayout layout_ = {};
};

}  // namespace

int QuantizedLinear::Fitness(const Args& args) const {
  return 1000 * (instance_.isa.lanes + (needs != 0)) + FitOfRows(instance_, args.m);
}

void QuantizedLinear::Execute(const Args& args, const kw_launch& launch, Arena& arena) const {
  const Team team(launch, 2.0 * Max(args.m, 8) * args.n * args.k);
  Call call(instance_, tile_, leaves_, args, team, arena);
  if (!arena.counting()) call.Run(instance_.dtype);
}

}  // namespace kw::cpu
