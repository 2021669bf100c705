// cp.async, ldmatrix and mma.sync. In every fragment, lane / 4 picks a row and lane % 4 a pair of
// columns.
#include "kernels/cuda/emulator/ptx.h"

#include <array>
#include <deque>
#include <vector>

namespace kw::cuda::ptx {
namespace {

struct Copy {
  void* to;
  std::array<char, 16> bytes;
};

// A thread's groups of copies. The last is not committed yet.
using Groups = std::deque<std::vector<Copy>>;

struct Copies {
  ~Copies() {
    for (const Groups& groups : of_threads) {
      for (const std::vector<Copy>& group : groups) {
        if (!group.empty()) Fault("a thread ended with copies in flight");
      }
    }
  }

  std::vector<Groups> of_threads = std::vector<Groups>(Here().threads, Groups(1));
};

Groups& GroupsOfThisThread() { return The<Copies>().of_threads[ThreadIndex()]; }

struct LoadOperands {
  uint32_t* to;
  const void* row;
};

template <bool kTransposed>
void Load(void* const* operands) {
  for (int index = 0; index < 4; ++index) {
    uint16_t matrix[8][8];
    unsigned bank_groups = 0;
    for (int row = 0; row < 8; ++row) {
      const void* const from = static_cast<LoadOperands*>(operands[8 * index + row])->row;
      RequireShared(from, 16, 16);
      bank_groups |= 1 << uintptr_t(from) / 16 % 8;
      std::memcpy(matrix[row], from, 16);
    }
    if (bank_groups != 0xFF) Fault("ldmatrix has a bank conflict");
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto element = [&](int column) -> uint32_t {
        return kTransposed ? matrix[column][lane / 4] : matrix[lane / 4][column];
      };
      static_cast<LoadOperands*>(operands[lane])->to[index] =
          element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
    }
  }
}

KW_UNCHECKED void Multiply(void* const* operands) {
  const float* const value_of = ValuesOf(static_cast<Product*>(operands[0])->dtype);
  float a[16][16], b[16][8], product[16][8] = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    const Product& mine = *static_cast<Product*>(operands[lane]);
    for (int half = 0; half < 2; ++half) {
      const int row = lane / 4, k = lane % 4 * 2 + half;
      for (int i = 0; i < 4; ++i) {
        a[row + i % 2 * 8][k + i / 2 * 8] = value_of[mine.a_registers[i] >> 16 * half & 0xFFFF];
      }
      for (int i = 0; i < 2; ++i)
        b[k + i * 8][row] = value_of[mine.b >> 32 * i >> 16 * half & 0xFFFF];
    }
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
      for (int column = 0; column < 8; ++column) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    float* const c = static_cast<Product*>(operands[lane])->d;
    for (int i = 0; i < 4; ++i) c[i] += product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
  }
}

}  // namespace

// The driver keeps the first kilobyte.
uint32_t SharedAddress(const void* pointer) {
  return 1024 + (static_cast<const char*>(pointer) - SharedMemory());
}

void SyncWarp() {
  RunWithWarp([](void* const*) {}, nullptr);
}

void CopyAsync(void* shared, const void* global, bool present) {
  RequireShared(shared, 16, 16);
  Copy& copy = GroupsOfThisThread().back().emplace_back(Copy{shared, {}});
  if (present && uintptr_t(global) % 16) Fault("cp.async has a misaligned source");
  if (present) std::memcpy(copy.bytes.data(), global, 16);
  std::memset(shared, 0xFF, 16);
}

void CommitCopies() { GroupsOfThisThread().emplace_back(); }

void WaitCopies(size_t pending) {
  for (auto& groups = GroupsOfThisThread(); groups.size() > pending + 1; groups.pop_front()) {
    for (const Copy& copy : groups.front()) std::memcpy(copy.to, copy.bytes.data(), 16);
  }
}

void LoadMatrices(uint32_t (&to)[4], const void* row) {
  LoadOperands operands{to, row};
  RunWithWarp(Load<false>, &operands);
}

void LoadMatricesTransposed(uint32_t (&to)[4], const void* row) {
  LoadOperands operands{to, row};
  RunWithWarp(Load<true>, &operands);
}

void MultiplyNow(Product product) { RunWithWarp(Multiply, &product); }

const float* ValuesOf(kw_dtype dtype) {
  static const std::vector<float> values = [] {
    std::vector<float> all;
    for (int bits = 0; bits <= 0xFFFF; ++bits) all.push_back(ToFloat(Float16{uint16_t(bits)}));
    for (int bits = 0; bits <= 0xFFFF; ++bits) all.push_back(ToFloat(BFloat16{uint16_t(bits)}));
    return all;
  }();
  return &values[dtype == KW_BF16 ? 0x10000 : 0];
}

}  // namespace kw::cuda::ptx
