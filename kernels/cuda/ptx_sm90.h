// Hopper's instructions: mbarriers, TMA and wgmma. Under a host compiler they come from the
// emulator.
#pragma once

#include "kernels/cuda/ptx.h"

namespace kw::cuda::ptx {

// An mbarrier, in shared memory. A phase ends once all its arrivals and expected bytes have come.
enum class Barrier : uint64_t {};

// Innermost first.
struct Coordinates {
  int of[4];
};

// wgmma's view of a matrix in shared memory, with the 128-byte swizzle. Adding n moves its start by
// 16 n bytes. `stride` leads to the next 8 rows, and `leading` to the next panel.
KW_DEVICE uint64_t Descriptor(uint32_t address, uint32_t leading, uint32_t stride) {
  return (address & 0x3FFFF) / 16 | uint64_t{leading / 16} << 16 | uint64_t{stride / 16} << 32 |
         uint64_t{1} << 62;
}

#ifdef __CUDACC__

// A whole warpgroup calls these. The second waits for registers that others have released.
template <int kLeft>
KW_DEVICE void ReleaseRegisters() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kLeft));
}

template <int kWanted>
KW_DEVICE void AcquireRegisters() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kWanted));
}

// TMA and wgmma see what a thread has written to shared memory only after this.
KW_DEVICE void FenceAsyncProxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

KW_DEVICE void InitBarrier(Barrier& barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(SharedAddress(&barrier)),
               "r"(arrivals)
               : "memory");
}

KW_DEVICE void Arrive(Barrier& barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(SharedAddress(&barrier))
               : "memory");
}

KW_DEVICE void ArriveExpecting(Barrier& barrier, int bytes) {
  asm volatile(
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(SharedAddress(&barrier)),
      "r"(bytes)
      : "memory");
}

// Until the phase of this parity has ended. A deadlock would hold the GPU for good, so a wait of
// more than 8 seconds traps. The clock's upper word counts 2^32 nanoseconds.
KW_DEVICE void Wait(Barrier& barrier, int parity) {
  asm volatile(R"({
      .reg .pred done, patient;
      .reg .u32 start, now;
      mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;
      @done bra PASSED;
      mov.u32 start, %%globaltimer_hi;
    AGAIN:
      mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;
      @done bra PASSED;
      mov.u32 now, %%globaltimer_hi;
      sub.u32 now, now, start;
      setp.lt.u32 patient, now, 3;
      @patient bra AGAIN;
      trap;
    PASSED:
  })" ::"r"(SharedAddress(&barrier)),
               "r"(parity)
               : "memory");
}

// Starts to load one box of the map. Its bytes count towards the barrier's phase as they land.
KW_DEVICE void LoadTensor(void* shared, const TensorMap& map, Coordinates at, Barrier& landed) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(SharedAddress(shared)),
      "l"(&map), "r"(at.of[0]), "r"(at.of[1]), "r"(at.of[2]), "r"(at.of[3]),
      "r"(SharedAddress(&landed))
      : "memory");
}

// Between a write to registers and the wgmma that uses them.
KW_DEVICE void FenceProducts() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
KW_DEVICE void CommitProducts() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all committed groups but the latest `kPending`.
template <int kPending>
KW_DEVICE void WaitProducts() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving a use of these registers across a fence or a wait.
template <class Value, int kCount>
KW_DEVICE void Pin(Value (&registers)[kCount][4]) {
  KW_UNROLL
  for (int index = 0; index < 4 * kCount; ++index) {
    if constexpr (std::is_same_v<Value, float>) {
      asm volatile("" : "+f"(registers[index / 4][index % 4])::"memory");
    } else {
      asm volatile("" : "+r"(registers[index / 4][index % 4])::"memory");
    }
  }
}

// clang-format off
#define KW_FOUR(i) "+f"(d[i][0]), "+f"(d[i][1]), "+f"(d[i][2]), "+f"(d[i][3])
#define KW_32(i) KW_FOUR(i), KW_FOUR(i + 1), KW_FOUR(i + 2), KW_FOUR(i + 3), \
                 KW_FOUR(i + 4), KW_FOUR(i + 5), KW_FOUR(i + 6), KW_FOUR(i + 7)
#define KW_LOW "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, " \
               "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define KW_HIGH "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
                "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define KW_WGMMA(type, after_32, after_64, ...)                                         \
  if constexpr (kEighths == 8) {                                                        \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type            \
                 " {" KW_LOW "}, " after_32 : KW_32(0) : __VA_ARGS__);                  \
  } else {                                                                              \
    static_assert(kEighths == 16);                                                      \
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32." type "." type           \
                 " {" KW_LOW ", " KW_HIGH "}, " after_64 : KW_32(0), KW_32(8) : __VA_ARGS__); \
  }
#define KW_TYPED_WGMMA(...) \
  if constexpr (kDtype == KW_BF16) { KW_WGMMA("bf16", __VA_ARGS__) } else { KW_WGMMA("f16", __VA_ARGS__) }
// clang-format on

// Starts d (64 x n) = a (64 x 16) * b^T (n x 16), plus d if kAdds. Each warp has 16 rows of d.
template <kw_dtype kDtype, bool kAdds, int kEighths>
KW_DEVICE void MultiplyTiles(float (&d)[kEighths][4], uint64_t a, uint64_t b) {
  KW_TYPED_WGMMA("%32, %33, %34, 1, 1, 0, 0;", "%64, %65, %66, 1, 1, 0, 0;", "l"(a), "l"(b),
                 "n"(int{kAdds}))
}

// Starts d (64 x n) += a (64 x 16) * b (16 x n), with a laid out as for Mma.
template <kw_dtype kDtype, int kEighths>
KW_DEVICE void MultiplyRegisters(float (&d)[kEighths][4], const uint32_t (&a)[4], uint64_t b) {
  KW_TYPED_WGMMA("{%32, %33, %34, %35}, %36, 1, 1, 1, 1;", "{%64, %65, %66, %67}, %68, 1, 1, 1, 1;",
                 "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
}

#undef KW_FOUR
#undef KW_32
#undef KW_LOW
#undef KW_HIGH
#undef KW_WGMMA
#undef KW_TYPED_WGMMA

#endif  // __CUDACC__

}  // namespace kw::cuda::ptx
