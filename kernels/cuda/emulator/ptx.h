// kernels/cuda/ptx.h and ptx_sm90.h for a host compiler. Include those.
#pragma once

#include <vector_types.h>

#include <cfloat>
#include <cmath>

#include "kernels/cuda/emulator/block.h"
#include "kernels/cuda/entry.h"
#include "kernels/runtime/dtype.h"

#define KW_KERNEL(threads) void
#define KW_PARAMETER(Type) const Type&
#define KW_DEVICE inline
#define KW_UNROLL
#define KW_ROLLED
// Checking each element of a product would take most of a test's time. Addresses are checked first.
#define KW_UNCHECKED __attribute__((no_sanitize("address", "undefined")))

namespace kw::cuda::ptx {

using namespace emulator;

inline unsigned ThreadIndex() { return Here().thread; }
inline unsigned BlockIndex() { return Here().block; }
inline int SameInWarp(int value) { return ShuffleXor(value, ThreadIndex() % kLanes); }
inline float Exp2(float value) { return std::exp2(value) < FLT_MIN ? 0 : std::exp2(value); }
inline float Reciprocal(float value) { return 1 / value; }
inline float RoundedProduct(float a, float b) { return a * b; }
inline int LeadingZeros(int value) { return value ? __builtin_clz(value) : 32; }
void SyncWarp();
uint32_t SharedAddress(const void* pointer);

// The destination turns to NaN at once, and gets its bytes at the last moment that PTX allows.
void CopyAsync(void* shared, const void* global, bool present);
void CommitCopies();
void WaitCopies(size_t pending);
template <int kPending>
void WaitCopies() {
  WaitCopies(kPending);
}

// A bank conflict is a fault.
void LoadMatrices(uint32_t (&to)[4], const void* row);
void LoadMatricesTransposed(uint32_t (&to)[4], const void* row);

// The value of every pattern of 16 bits.
const float* ValuesOf(kw_dtype dtype);
template <kw_dtype kDtype>
float Widen(uint16_t bits) {
  return ValuesOf(kDtype)[bits];
}

template <kw_dtype kDtype>
uint32_t Pack(float first, float second) {
  std::conditional_t<kDtype == KW_BF16, BFloat16, Float16> low, high;
  Assign(&low, first);
  Assign(&high, second);
  return low.bits | uint32_t{high.bits} << 16;
}

// Where a lane's element `index` lies in an accumulator, or in an operand A.
constexpr int RowOf(int lane, int index) { return lane / 4 + index % 4 / 2 * 8; }
constexpr int ColumnOf(int lane, int index) { return index / 4 * 8 + lane % 4 * 2 + index % 2; }

// One thread's part of an mma or a wgmma.
struct Product {
  kw_dtype dtype;
  int n;
  float* d;
  const uint32_t* a_registers;  // Null: `a` describes it, and B's rows run along the depth.
  uint64_t a, b;                // For mma, `b` holds its two registers.
  bool adds;
};

void MultiplyNow(Product product);
template <kw_dtype kDtype>
void Mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  MultiplyNow({kDtype, 8, c, a, 0, b0 | uint64_t{b1} << 32, true});
}

// The rest is Hopper's.

enum class Barrier : uint64_t;
struct Coordinates;

void SetRegisters(int count);
template <int kLeft>
void ReleaseRegisters() {
  SetRegisters(kLeft);
}
template <int kWanted>
void AcquireRegisters() {
  SetRegisters(kWanted);
}

void FenceAsyncProxy();
void InitBarrier(Barrier& barrier, int arrivals);
void ArriveExpecting(Barrier& barrier, int bytes);
inline void Arrive(Barrier& barrier) { ArriveExpecting(barrier, 0); }
void Wait(Barrier& barrier, int parity);

// The destination turns to NaN at once, and gets its bytes when the schedule says.
void LoadTensor(void* shared, const TensorMap& map, Coordinates at, Barrier& landed);

// Where the 128-byte swizzle puts the byte that would lie at this offset of shared memory.
inline uint32_t Swizzle128(uint32_t offset) { return offset ^ offset / 128 % 8 * 16; }

// Shared memory as wgmma sees it: what TMA has written, and what threads had before a proxy fence.
const char* FencedSharedMemory();

// Accumulators turn to NaN at once. Operands are read, and results given, only in the wait.
void StartProduct(Product product);
void FenceProducts();
void CommitProducts();
void WaitProducts(size_t pending);
template <int kPending>
void WaitProducts() {
  WaitProducts(kPending);
}

template <class Value, int kCount>
void Pin(Value (&)[kCount][4]) {}

template <kw_dtype kDtype, bool kAdds, int kEighths>
void MultiplyTiles(float (&d)[kEighths][4], uint64_t a, uint64_t b) {
  StartProduct({kDtype, 8 * kEighths, d[0], nullptr, a, b, kAdds});
}

template <kw_dtype kDtype, int kEighths>
void MultiplyRegisters(float (&d)[kEighths][4], const uint32_t (&a)[4], uint64_t b) {
  StartProduct({kDtype, 8 * kEighths, d[0], a, 0, b, true});
}

}  // namespace kw::cuda::ptx
