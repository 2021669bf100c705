// wgmma and setmaxnreg. Each warp computes its own 16 rows, so the four of a warpgroup may drift.
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "kernels/cuda/ptx_sm90.h"

namespace kw::cuda::ptx {
namespace {

constexpr int kMostColumns = 128;
// A signalling NaN, which even arithmetic that keeps its payload changes.
constexpr uint32_t kInFlight = 0x7F800BAD;

struct Started {
  Product lanes[kLanes];
  uint32_t a_at_start[kLanes][4];
};

// The true values of accumulators that products are still writing.
struct Sums {
  float values[16][kMostColumns];
  int products = 0;
};

struct WarpState {
  bool fenced = false;
  std::deque<std::vector<Started>> groups{1};  // The last is not committed yet.
  std::map<const float*, Sums> sums;           // By the first lane's registers.
  uint64_t history = 0;                        // A hash of all the descriptors that it has given.
};

struct TensorCores {
  ~TensorCores() {
    for (size_t index = 0; index < warps.size(); ++index) {
      if (!warps[index].sums.empty()) Fault("a warp ended with products in flight");
      if (warps[index].history != warps[index / 4 * 4].history) {
        Fault("the warps of a warpgroup started different products");
      }
    }
  }

  std::vector<WarpState> warps = std::vector<WarpState>(Here().threads / kLanes);
};

WarpState& ThisWarp() { return The<TensorCores>().warps[Here().thread / kLanes]; }

// The fields of a matrix descriptor.
class Matrix {
 public:
  explicit Matrix(uint64_t bits)
      : start_(Field(bits, 0) - SharedAddress(SharedMemory())),
        leading_(Field(bits, 16)),
        stride_(Field(bits, 32)) {
    if ((bits & ~0x3FFF3FFF3FFF) != uint64_t{1} << 62) {
      Fault("a descriptor has other bits than those of the 128-byte swizzle");
    }
  }

  // The 8 elements from `column` on, which is a multiple of 8.
  const uint16_t* Chunk(int row, int column) const {
    const uint32_t offset = Swizzle128(start_ + row / 8 * stride_ + row % 8 * 128 +
                                       column / kPanelWidth * leading_ + column % kPanelWidth * 2);
    RequireShared(memory_ + offset, 16, 16);
    if (Differ(memory_ + offset, fenced_ + offset)) {
      Fault("wgmma reads what a thread wrote, with no proxy fence between");
    }
    return reinterpret_cast<const uint16_t*>(memory_ + offset);
  }

 private:
  static uint32_t Field(uint64_t bits, int first) { return (bits >> first & 0x3FFF) * 16; }
  KW_UNCHECKED static bool Differ(const char* a, const char* b) {
    return *reinterpret_cast<const __int128*>(a) != *reinterpret_cast<const __int128*>(b);
  }

  const uint32_t start_, leading_, stride_;
  const char *const memory_ = SharedMemory(), *const fenced_ = FencedSharedMemory();
};

KW_UNCHECKED void Multiply(const Started& started, Sums& sums) {
  const Product& first = started.lanes[0];
  const float* const value_of = ValuesOf(first.dtype);
  float a[16][16], b[16][kMostColumns] = {};
  const Matrix right(first.b);
  if (first.a_registers) {
    for (int index = 0; index < 8 * kLanes; ++index) {
      const int lane = index / 8, i = index % 8;
      a[RowOf(lane, i)][ColumnOf(lane, i)] =
          value_of[started.a_at_start[lane][i / 2] >> i % 2 * 16 & 0xFFFF];
    }
    for (int index = 0; index < 16 * first.n; index += 8) {
      const uint16_t* const chunk = right.Chunk(index / first.n, index % first.n);
      for (int i = 0; i < 8; ++i) b[index / first.n][index % first.n + i] = value_of[chunk[i]];
    }
  } else {
    const Matrix left(first.a);
    const int top = Here().thread / kLanes % 4 * 16;
    for (int index = 0; index < 16 * 16; index += 8) {
      const uint16_t* const chunk = left.Chunk(top + index / 16, index % 16);
      for (int i = 0; i < 8; ++i) a[index / 16][index % 16 + i] = value_of[chunk[i]];
    }
    for (int index = 0; index < 16 * first.n; index += 8) {
      const uint16_t* const chunk = right.Chunk(index / 16, index % 16);
      for (int i = 0; i < 8; ++i) b[index % 16 + i][index / 16] = value_of[chunk[i]];
    }
  }
  if (!first.adds) std::memset(sums.values, 0, sizeof sums.values);
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
      for (int j = 0; j < kMostColumns; ++j) sums.values[row][j] += a[row][k] * b[k][j];
    }
  }
}

void Start(void* const* operands) {
  WarpState& warp = ThisWarp();
  if (!warp.fenced) Fault("wgmma has no fence since the registers were last the thread's");
  Started& started = warp.groups.back().emplace_back();
  Sums& sums = warp.sums[static_cast<Product*>(operands[0])->d];
  for (int lane = 0; lane < kLanes; ++lane) {
    const Product& mine = started.lanes[lane] = *static_cast<Product*>(operands[lane]);
    warp.history = warp.history * 31 + mine.a * 7 + mine.b;
    if (mine.a_registers) std::memcpy(started.a_at_start[lane], mine.a_registers, 16);
    for (int i = 0; !sums.products && i < mine.n / 2; ++i) {
      sums.values[RowOf(lane, i)][ColumnOf(lane, i)] = mine.d[i];
      std::memcpy(mine.d + i, &kInFlight, sizeof kInFlight);
    }
  }
  ++sums.products;
}

void Complete(WarpState& warp, const Started& started) {
  Sums& sums = warp.sums[started.lanes[0].d];
  Multiply(started, sums);
  --sums.products;
  for (int lane = 0; lane < kLanes; ++lane) {
    const Product& mine = started.lanes[lane];
    if (mine.a_registers && std::memcmp(started.a_at_start[lane], mine.a_registers, 16)) {
      Fault("a thread changed wgmma's operand before its wait");
    }
    for (int i = 0; !sums.products && i < mine.n / 2; ++i) {
      if (BitCast<uint32_t>(mine.d[i]) != kInFlight) {
        Fault("a thread changed wgmma's accumulators before its wait");
      }
      mine.d[i] = sums.values[RowOf(lane, i)][ColumnOf(lane, i)];
    }
  }
  if (!sums.products) warp.sums.erase(started.lanes[0].d);
}

// A block starts with the whole register file, shared evenly.
struct RegisterPool {
  std::vector<int> held = std::vector<int>(Here().threads, 65536 / Here().threads / 8 * 8);
  int spare = 0;
};

}  // namespace

void StartProduct(Product product) { RunWithWarp(Start, &product); }

void WaitProducts(size_t pending) {
  const auto wait = [](void* const* operands) {
    WarpState& warp = ThisWarp();
    warp.fenced = false;
    for (; warp.groups.size() > *static_cast<size_t*>(operands[0]) + 1; warp.groups.pop_front()) {
      for (const Started& started : warp.groups.front()) Complete(warp, started);
    }
  };
  RunWithWarp(wait, &pending);
}

void SetRegisters(int count) {
  RegisterPool& pool = The<RegisterPool>();
  const int more = count - std::exchange(pool.held[Here().thread], count);
  WaitUntil([&pool, more] { return more <= pool.spare; });
  pool.spare -= more;
}

void FenceProducts() {
  RunWithWarp([](void* const*) { ThisWarp().fenced = true; }, nullptr);
}

void CommitProducts() {
  RunWithWarp([](void* const*) { ThisWarp().groups.emplace_back(); }, nullptr);
}

}  // namespace kw::cuda::ptx
