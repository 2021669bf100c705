// The plainest part of CUDA C++, for a host compiler. A grid and a block have one dimension.
#ifndef KERNELS_CUDA_EMULATOR_INTRINSICS_H_
#define KERNELS_CUDA_EMULATOR_INTRINSICS_H_

#include <vector_functions.h>

#include <algorithm>
#include <cmath>

#include "kernels/cuda/emulator/block.h"

namespace kw::cuda::emulator {

inline unsigned blocks_in_grid;

inline void RunGrid(unsigned blocks, int threads, int shared_bytes,
                    const std::function<void()>& kernel) {
  blocks_in_grid = blocks;
  for (unsigned block = 0; block < blocks; ++block) RunBlock(block, threads, shared_bytes, kernel);
}

inline int Lane() { return Here().thread % kLanes; }

// The value that lane `source` gave, or its own if there is no such lane.
template <class Value>
Value FromLane(unsigned mask, Value value, int source) {
  if (mask != 0xFFFFFFFF) Fault("it has only the collective instructions of a whole warp");
  struct Operands {
    Value given;
    int source;
    Value taken;
  } own = {value, source >= 0 && source < kLanes ? source : Lane(), value};
  RunWithWarp(
      [](void* const* lanes) {
        for (int lane = 0; lane < kLanes; ++lane) {
          Operands& each = *static_cast<Operands*>(lanes[lane]);
          each.taken = static_cast<Operands*>(lanes[each.source])->given;
        }
      },
      &own);
  return own.taken;
}

}  // namespace kw::cuda::emulator

#undef __shared__
#undef __launch_bounds__
#define __shared__ static  // Blocks run one after another.
#define __launch_bounds__(...)
#define threadIdx (uint3{::kw::cuda::emulator::Here().thread, 0, 0})
#define blockIdx (uint3{::kw::cuda::emulator::Here().block, 0, 0})
#define blockDim (uint3{unsigned(::kw::cuda::emulator::Here().threads), 1, 1})
#define gridDim (uint3{::kw::cuda::emulator::blocks_in_grid, 1, 1})
#define __expf expf
#define __logf logf

constexpr int warpSize = 32;
using kw::cuda::emulator::SharedMemory;
using std::max;
using std::min;

inline void __syncthreads() { kw::cuda::emulator::WaitAtBarrier(); }
inline void __syncwarp(unsigned mask = 0xFFFFFFFF) { kw::cuda::emulator::FromLane(mask, 0, 0); }

template <class Value>
Value __shfl_sync(unsigned mask, Value value, int lane) {
  return kw::cuda::emulator::FromLane(mask, value, lane & 31);
}
template <class Value>
Value __shfl_xor_sync(unsigned mask, Value value, int bits) {
  return kw::cuda::emulator::FromLane(mask, value, kw::cuda::emulator::Lane() ^ bits);
}
template <class Value>
Value __shfl_down_sync(unsigned mask, Value value, int distance) {
  return kw::cuda::emulator::FromLane(mask, value, kw::cuda::emulator::Lane() + distance);
}
template <class Value>
Value __shfl_up_sync(unsigned mask, Value value, int distance) {
  return kw::cuda::emulator::FromLane(mask, value, kw::cuda::emulator::Lane() - distance);
}

// A lane runs alone, so nothing can come between the load and the store.
template <class Value, class More>
Value atomicAdd(Value* to, More more) {
  const Value before = *to;
  return *to = before + more, before;
}
template <class Value>
Value __ldg(const Value* from) {
  return *from;
}
inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
inline float __fdividef(float value, float divisor) { return value / divisor; }

#endif  // KERNELS_CUDA_EMULATOR_INTRINSICS_H_
