// The instructions that our own kernels use. Under a host compiler they come from the emulator.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/entry.h"

#ifndef __CUDACC__
#include "kernels/cuda/emulator/ptx.h"
#else

#define KW_KERNEL(threads) __global__ __launch_bounds__(threads, 1) void
#define KW_PARAMETER(Type) const __grid_constant__ Type
#define KW_DEVICE __device__ __forceinline__
#define KW_UNROLL _Pragma("unroll")
#define KW_ROLLED _Pragma("unroll 1")

namespace kw::cuda::ptx {

// Volatile, so that addresses made from it are recomputed in a loop and hold no registers across
// it.
KW_DEVICE unsigned ThreadIndex() {
  unsigned index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
}

KW_DEVICE unsigned BlockIndex() { return blockIdx.x; }
KW_DEVICE void SyncBlock() { __syncthreads(); }
KW_DEVICE void SyncWarp() { __syncwarp(); }

// Aligned to the 8 rows after which TMA's swizzle repeats.
KW_DEVICE char* SharedMemory() {
  extern __shared__ __align__(1024) char memory[];
  return memory;
}

KW_DEVICE uint32_t SharedAddress(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

template <class Value>
KW_DEVICE Value ShuffleXor(Value value, int lane_mask) {
  return __shfl_xor_sync(0xFFFFFFFF, value, lane_mask);
}

// For a value that all lanes have. The compiler then keeps what follows from it in uniform
// registers.
KW_DEVICE int SameInWarp(int value) { return __shfl_sync(0xFFFFFFFF, value, 0); }

// Starts to copy 16 bytes. Unless `present`, it writes zeros and does not touch `global`.
KW_DEVICE void CopyAsync(void* shared, const void* global, bool present) {
  asm volatile(
      "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(SharedAddress(shared)),
      "l"(global), "r"(present ? 16 : 0)
      : "memory");
}

KW_DEVICE void CommitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all of this thread's committed groups but the latest `kPending`.
template <int kPending>
KW_DEVICE void WaitCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// Four 8 x 8 matrices of 16-bit elements. Lane 8 * i + j points at row j of matrix i.
KW_DEVICE void LoadMatrices(uint32_t (&to)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(SharedAddress(row))
               : "memory");
}

KW_DEVICE void LoadMatricesTransposed(uint32_t (&to)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(SharedAddress(row))
               : "memory");
}

// c (16 x 8) += a (16 x 16) * b (16 x 8), each spread over the warp.
template <kw_dtype kDtype>
KW_DEVICE void Mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#define KW_MMA(type)                                                                  \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (kDtype == KW_BF16) {
    KW_MMA("bf16");
  } else {
    KW_MMA("f16");
  }
#undef KW_MMA
}

// Two elements in a register; `first` is the one at the lower address.
template <kw_dtype kDtype>
KW_DEVICE uint32_t Pack(float first, float second) {
  uint32_t pair;
  if constexpr (kDtype == KW_BF16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  }
  return pair;
}

template <kw_dtype kDtype>
KW_DEVICE float Widen(uint16_t bits) {
  if constexpr (kDtype == KW_BF16) {
    return __uint_as_float(uint32_t{bits} << 16);
  } else {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
}

KW_DEVICE float Exp2(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

KW_DEVICE float Reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

// A product that the compiler may not fuse with a later sum.
KW_DEVICE float RoundedProduct(float a, float b) { return __fmul_rn(a, b); }

KW_DEVICE int LeadingZeros(int value) { return __clz(value); }

}  // namespace kw::cuda::ptx

#endif  // __CUDACC__

namespace kw::cuda {

namespace ptx {
KW_DEVICE unsigned Lane() { return ThreadIndex() % 32; }
KW_DEVICE int Warp() { return SameInWarp(ThreadIndex() / 32); }
}  // namespace ptx

// `Code` has kThreads, kSharedBytes and Run(const Params&).
template <class Code, class Params>
KW_KERNEL(Code::kThreads)
RunKernel(KW_PARAMETER(Params) params) {
  Code::Run(params);
}

template <class Code, class Params>
Entry<Params> KernelEntry() {
  const auto function = &RunKernel<Code, Params>;
  return {reinterpret_cast<const void*>(function), Code::kThreads, Code::kSharedBytes};
}

}  // namespace kw::cuda
