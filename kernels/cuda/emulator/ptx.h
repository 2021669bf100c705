// kernels/cuda/ptx.h for a host compiler.
#ifndef KERNELS_CUDA_EMULATOR_PTX_H_
#define KERNELS_CUDA_EMULATOR_PTX_H_

#include <vector_types.h>

#include "kernels/runtime/dtype.h"

#define KW_KERNEL(threads) void
#define KW_PARAMETER(Type) const Type&
#define KW_DEVICE inline
#define KW_UNROLL
#define KW_ROLLED

namespace kw::cuda::ptx {

unsigned ThreadIndex();
unsigned BlockIndex();
void SyncBlock();
void SyncWarp();
char* SharedMemory();
uint32_t SharedAddress(const void* pointer);
int SameInWarp(int value);

uint32_t ShuffleBitsXor(uint32_t bits, int lane_mask);
template <class Value>
Value ShuffleXor(Value value, int lane_mask) {
  return BitCast<Value>(ShuffleBitsXor(BitCast<uint32_t>(value), lane_mask));
}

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

template <kw_dtype kDtype>
void Mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);
template <kw_dtype kDtype>
uint32_t Pack(float first, float second);

// Widen of every pattern of bits, for the products.
template <kw_dtype kDtype>
const float* WidenedValues();

template <kw_dtype kDtype>
float Widen(uint16_t bits) {
  return kDtype == KW_BF16 ? ToFloat(BFloat16{bits}) : ToFloat(Float16{bits});
}

float Exp2(float value);
float Reciprocal(float value);
float RoundedProduct(float a, float b);
int LeadingZeros(int value);

}  // namespace kw::cuda::ptx

#endif  // KERNELS_CUDA_EMULATOR_PTX_H_
