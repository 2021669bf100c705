// In every fragment, lane / 4 picks a row and lane % 4 a pair of columns.
#include "kernels/cuda/emulator/ptx.h"

#include <array>
#include <cfloat>
#include <cmath>
#include <deque>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/cuda/emulator/block.h"

namespace kw::cuda::ptx {
namespace {

using emulator::kLanes;

// Each thread's cp.async operations.
struct Copies : emulator::Unit {
  struct Copy {
    void* to;
    std::array<char, 16> bytes;
  };
  struct Queue {
    std::vector<Copy> uncommitted;
    std::deque<std::vector<Copy>> in_flight;
  };

  static Queue& OfThisThread() { return emulator::The<Copies>().threads[ThreadIndex()]; }

  void Finish() override {
    for (const Queue& queue : threads) {
      size_t left = queue.uncommitted.size();
      for (const std::vector<Copy>& group : queue.in_flight) left += group.size();
      if (left) emulator::Fault("a thread ended with copies in flight");
    }
  }

  std::vector<Queue> threads = std::vector<Queue>(emulator::Here().threads);
};

struct ShuffleOperands {
  uint32_t given;
  int lane_mask;
  uint32_t taken;
};

void Shuffle(void* const* operands) {
  for (int lane = 0; lane < kLanes; ++lane) {
    auto& mine = *static_cast<ShuffleOperands*>(operands[lane]);
    mine.taken = static_cast<ShuffleOperands*>(operands[lane ^ mine.lane_mask])->given;
  }
}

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
      emulator::RequireShared(from, 16, 16);
      bank_groups |= 1 << uintptr_t(from) / 16 % 8;
      std::memcpy(matrix[row], from, 16);
    }
    if (bank_groups != 0xFF) emulator::Fault("ldmatrix has a bank conflict");
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto element = [&](int column) -> uint32_t {
        return kTransposed ? matrix[column][lane / 4] : matrix[lane / 4][column];
      };
      static_cast<LoadOperands*>(operands[lane])->to[index] =
          element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
    }
  }
}

struct MmaOperands {
  float* c;
  const uint32_t* a;
  uint32_t b[2];
};

// It touches only registers, and checking each product would take most of a test's time.
template <kw_dtype kDtype>
__attribute__((no_sanitize("address", "undefined"))) void Multiply(void* const* operands) {
  const float* const value_of = WidenedValues<kDtype>();
  float a[16][16], b[16][8], product[16][8] = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto& mine = *static_cast<MmaOperands*>(operands[lane]);
    for (int half = 0; half < 2; ++half) {
      const int row = lane / 4, k = lane % 4 * 2 + half;
      for (int i = 0; i < 4; ++i) {
        a[row + i % 2 * 8][k + i / 2 * 8] = value_of[mine.a[i] >> 16 * half & 0xFFFF];
      }
      for (int i = 0; i < 2; ++i) b[k + i * 8][row] = value_of[mine.b[i] >> 16 * half & 0xFFFF];
    }
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
      for (int column = 0; column < 8; ++column) product[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    float* const c = static_cast<MmaOperands*>(operands[lane])->c;
    for (int i = 0; i < 4; ++i) c[i] += product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
  }
}

}  // namespace

unsigned ThreadIndex() { return emulator::Here().thread; }
unsigned BlockIndex() { return emulator::Here().block; }
void SyncBlock() { emulator::WaitAtBarrier(); }
char* SharedMemory() { return emulator::SharedMemory(); }

// The driver keeps the first kilobyte.
uint32_t SharedAddress(const void* pointer) {
  return 1024 + (static_cast<const char*>(pointer) - SharedMemory());
}

int SameInWarp(int value) {
  const auto broadcast = [](void* const* values) {
    for (int lane = 1; lane < kLanes; ++lane)
      *static_cast<int*>(values[lane]) = *static_cast<int*>(values[0]);
  };
  emulator::RunWithWarp(broadcast, &value);
  return value;
}

void SyncWarp() {
  emulator::RunWithWarp([](void* const*) {}, nullptr);
}

uint32_t ShuffleBitsXor(uint32_t bits, int lane_mask) {
  ShuffleOperands operands{bits, lane_mask, 0};
  emulator::RunWithWarp(Shuffle, &operands);
  return operands.taken;
}

void CopyAsync(void* shared, const void* global, bool present) {
  emulator::RequireShared(shared, 16, 16);
  Copies::Copy copy{shared, {}};
  if (present && uintptr_t(global) % 16) emulator::Fault("cp.async has a misaligned source");
  if (present) std::memcpy(copy.bytes.data(), global, 16);
  std::memset(shared, 0xFF, 16);
  Copies::OfThisThread().uncommitted.push_back(copy);
}

void CommitCopies() {
  Copies::Queue& thread = Copies::OfThisThread();
  thread.in_flight.push_back(std::exchange(thread.uncommitted, {}));
}

void WaitCopies(size_t pending) {
  for (auto& groups = Copies::OfThisThread().in_flight; groups.size() > pending;
       groups.pop_front()) {
    for (const Copies::Copy& copy : groups.front()) std::memcpy(copy.to, copy.bytes.data(), 16);
  }
}

void LoadMatrices(uint32_t (&to)[4], const void* row) {
  LoadOperands operands{to, row};
  emulator::RunWithWarp(Load<false>, &operands);
}

void LoadMatricesTransposed(uint32_t (&to)[4], const void* row) {
  LoadOperands operands{to, row};
  emulator::RunWithWarp(Load<true>, &operands);
}

template <kw_dtype kDtype>
void Mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  MmaOperands operands{c, a, {b0, b1}};
  emulator::RunWithWarp(Multiply<kDtype>, &operands);
}
template void Mma<KW_FP16>(float (&)[4], const uint32_t (&)[4], uint32_t, uint32_t);
template void Mma<KW_BF16>(float (&)[4], const uint32_t (&)[4], uint32_t, uint32_t);

template <kw_dtype kDtype>
uint32_t Pack(float first, float second) {
  std::conditional_t<kDtype == KW_BF16, BFloat16, Float16> low, high;
  Assign(&low, first);
  Assign(&high, second);
  return low.bits | uint32_t{high.bits} << 16;
}
template uint32_t Pack<KW_FP16>(float, float);
template uint32_t Pack<KW_BF16>(float, float);

template <kw_dtype kDtype>
const float* WidenedValues() {
  static const std::vector<float> values = [] {
    std::vector<float> all;
    for (int bits = 0; bits <= 0xFFFF; ++bits) all.push_back(Widen<kDtype>(bits));
    return all;
  }();
  return values.data();
}
template const float* WidenedValues<KW_FP16>();
template const float* WidenedValues<KW_BF16>();

float Exp2(float value) {
  const float power = std::exp2(value);
  return power < FLT_MIN ? 0 : power;
}

float Reciprocal(float value) { return 1 / value; }
float RoundedProduct(float a, float b) { return a * b; }
int LeadingZeros(int value) { return value ? __builtin_clz(value) : 32; }

}  // namespace kw::cuda::ptx
