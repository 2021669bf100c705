// Runs a block of GPU threads on one host thread.
//
// The schedule is as unkind as the hardware may be: a lane runs alone up to the warp's next
// collective instruction, and a warp alone up to the next barrier. So a missing barrier gives a
// wrong result every time.
#ifndef KERNELS_BACKENDS_CUDA_EMULATOR_BLOCK_H_
#define KERNELS_BACKENDS_CUDA_EMULATOR_BLOCK_H_

#include <array>
#include <deque>
#include <functional>
#include <vector>

namespace kw::cuda::emulator {

constexpr int kLanes = 32;

// Shared memory starts as all ones, which is NaN in every type.
void RunBlock(unsigned index, int threads, int shared_bytes, const std::function<void()>& kernel);

// Ends the process, for what would be undefined or slow on a GPU.
[[noreturn]] void Fault(const char* what);

// The rest is for the running thread.

struct Copy {
  void* to;
  std::array<char, 16> bytes;
};

struct Thread {
  unsigned index, block;
  std::vector<Copy> uncommitted;
  std::deque<std::vector<Copy>> in_flight;
};

Thread& ThisThread();
char* SharedMemory();
void RequireShared(const void* address, size_t bytes);
void WaitAtBarrier();

// Once all lanes of the warp have come, calls `instruction` with each one's operands.
using WarpInstruction = void (*)(void* const* operands);
void RunWithWarp(WarpInstruction instruction, void* operands);

}  // namespace kw::cuda::emulator

#endif  // KERNELS_BACKENDS_CUDA_EMULATOR_BLOCK_H_
