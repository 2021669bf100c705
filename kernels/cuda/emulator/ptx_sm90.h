// kernels/cuda/ptx_sm90.h for a host compiler. Include that one.
#ifndef KERNELS_CUDA_EMULATOR_PTX_SM90_H_
#define KERNELS_CUDA_EMULATOR_PTX_SM90_H_

namespace kw::cuda::emulator {

// Where the 128-byte swizzle puts the byte that would lie at this offset of shared memory.
inline uint32_t Swizzle128(uint32_t offset) { return offset ^ offset / 128 % 8 * 16; }

// Shared memory as wgmma sees it: what TMA has written, and what threads had before a proxy fence.
const char* FencedSharedMemory();

// One thread's part of a wgmma.
struct Product {
  kw_dtype dtype;
  int n;
  float* d;
  const uint32_t* a_registers;  // Null: `a` describes it, and B's rows run along the depth.
  uint64_t a, b;
  bool adds;
};

void StartProduct(Product product);
void WaitProducts(size_t pending);
void SetRegisters(int count);

}  // namespace kw::cuda::emulator

namespace kw::cuda::ptx {

template <int kLeft>
void ReleaseRegisters() {
  emulator::SetRegisters(kLeft);
}
template <int kWanted>
void AcquireRegisters() {
  emulator::SetRegisters(kWanted);
}

void FenceAsyncProxy();
void InitBarrier(Barrier& barrier, int arrivals);
void Arrive(Barrier& barrier);
void ArriveExpecting(Barrier& barrier, int bytes);
void Wait(Barrier& barrier, int parity);

// The destination turns to NaN at once, and gets its bytes when the schedule says.
void LoadTensor(void* shared, const TensorMap& map, Coordinates at, Barrier& landed);

// Accumulators turn to NaN at once. Operands are read, and results given, only in the wait.
void FenceProducts();
void CommitProducts();
template <int kPending>
void WaitProducts() {
  emulator::WaitProducts(kPending);
}

template <class Value, int kCount>
void Pin(Value (&)[kCount][4]) {}

template <kw_dtype kDtype, bool kAdds, int kEighths>
void MultiplyTiles(float (&d)[kEighths][4], uint64_t a, uint64_t b) {
  emulator::StartProduct({kDtype, 8 * kEighths, d[0], nullptr, a, b, kAdds});
}

template <kw_dtype kDtype, int kEighths>
void MultiplyRegisters(float (&d)[kEighths][4], const uint32_t (&a)[4], uint64_t b) {
  emulator::StartProduct({kDtype, 8 * kEighths, d[0], a, 0, b, true});
}

}  // namespace kw::cuda::ptx

#endif  // KERNELS_CUDA_EMULATOR_PTX_SM90_H_
