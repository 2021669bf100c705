#include "kernels/backends/cuda/emulator/block.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

// Saves the x86-64 callee-saved registers on this stack, and resumes another. swapcontext would add
// a system call to each of the 64 switches that one warp instruction takes.
extern "C" void KwSwitchStack(void** suspended, void* resumed);
asm(R"(
  .pushsection .text
KwSwitchStack:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp
  pop %\name
  .endr
  ret
  .popsection
)");

namespace kw::cuda::emulator {
namespace {

enum class Stop { kWarpInstruction, kBarrier, kExit };

struct Fiber {
  static constexpr int kStackWords = 1 << 14;

  Thread thread;
  Stop stop;
  WarpInstruction instruction;
  void* operands;
  std::unique_ptr<void*[]> stack{new void*[kStackWords]};
  void* stack_pointer;
};

struct Scheduler {
  std::deque<Fiber> fibers;  // Kept from block to block.
  Fiber* running;
  void* stack_pointer;
  const std::function<void()>* kernel;
  char* shared;
  size_t shared_bytes;
} scheduler;

void Suspend(Stop stop, WarpInstruction instruction = nullptr, void* operands = nullptr) {
  Fiber& fiber = *scheduler.running;
  fiber.stop = stop;
  fiber.instruction = instruction;
  fiber.operands = operands;
  KwSwitchStack(&fiber.stack_pointer, scheduler.stack_pointer);
}

void RunKernels() {
  while (true) {
    (*scheduler.kernel)();
    for (const std::vector<Copy>& group : ThisThread().in_flight) {
      if (!group.empty()) Fault("a thread ended with copies in flight");
    }
    Suspend(Stop::kExit);
  }
}

void AddFiber() {
  Fiber& fiber = scheduler.fibers.emplace_back();
  // As if suspended just before RunKernels: six registers, its address, and a null return address.
  void** const frame = fiber.stack.get() + Fiber::kStackWords - 8;
  std::fill_n(frame, 8, nullptr);
  frame[6] = reinterpret_cast<void*>(RunKernels);
  fiber.stack_pointer = frame;
}

Stop RunWarp(int warp, bool backwards) {
  Fiber* lanes[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = &scheduler.fibers[warp * kLanes + lane];
  while (true) {
    for (int turn = 0; turn < kLanes; ++turn) {
      scheduler.running = lanes[backwards ? kLanes - 1 - turn : turn];
      KwSwitchStack(&scheduler.stack_pointer, scheduler.running->stack_pointer);
    }
    void* operands[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lanes[lane]->stop != lanes[0]->stop ||
          lanes[lane]->instruction != lanes[0]->instruction) {
        Fault("the lanes of a warp diverged at a collective instruction");
      }
      operands[lane] = lanes[lane]->operands;
    }
    if (lanes[0]->stop != Stop::kWarpInstruction) return lanes[0]->stop;
    lanes[0]->instruction(operands);
  }
}

}  // namespace

void RunBlock(unsigned index, int threads, int shared_bytes, const std::function<void()>& kernel) {
  if (threads % kLanes) Fault("a block must have whole warps");
  void* shared;  // No byte to spare, so that AddressSanitizer sees an overrun.
  if (posix_memalign(&shared, 128, shared_bytes)) Fault("out of memory");
  std::memset(shared, 0xFF, shared_bytes);
  scheduler.shared = static_cast<char*>(shared);
  scheduler.shared_bytes = shared_bytes;
  scheduler.kernel = &kernel;
  while (int(scheduler.fibers.size()) < threads) AddFiber();
  for (int thread = 0; thread < threads; ++thread) {
    scheduler.fibers[thread].thread = {unsigned(thread), index, {}, {}};
  }

  const bool backwards = index % 2;  // Each order hides the races that the other shows.
  const int warps = threads / kLanes;
  for (int ended = 0; ended < warps;) {
    for (int turn = 0; turn < warps; ++turn) {
      ended += RunWarp(backwards ? warps - 1 - turn : turn, backwards) == Stop::kExit;
    }
    if (ended % warps) Fault("some warps ended while others wait at a barrier");
  }
  std::free(shared);
}

void Fault(const char* what) {
  std::fflush(stdout);
  std::fprintf(stderr, "emulator: %s\n", what);
  std::_Exit(1);
}

Thread& ThisThread() { return scheduler.running->thread; }
char* SharedMemory() { return scheduler.shared; }
void WaitAtBarrier() { Suspend(Stop::kBarrier); }

void RequireShared(const void* address, size_t bytes) {
  const uintptr_t offset = uintptr_t(address) - uintptr_t(scheduler.shared);
  if (offset > scheduler.shared_bytes || bytes > scheduler.shared_bytes - offset) {
    Fault("an address is outside shared memory");
  }
  if (offset % bytes) Fault("an address in shared memory is misaligned");
}

void RunWithWarp(WarpInstruction instruction, void* operands) {
  Suspend(Stop::kWarpInstruction, instruction, operands);
}

}  // namespace kw::cuda::emulator
