#include "kernels/cuda/emulator/block.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/runtime/random.h"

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

enum class Stop { kNone, kWarpInstruction, kCondition, kBarrier, kExit };

struct Fiber {
  static constexpr int kStackWords = 1 << 14;

  Place place;
  Stop stop;
  WarpInstruction instruction;
  void* operands;
  const std::function<bool()>* condition;
  std::unique_ptr<void*[]> stack{new void*[kStackWords]};
  void* stack_pointer;
};

struct Scheduler {
  std::deque<Fiber> fibers;  // Kept from block to block.
  Fiber* running;
  void* stack_pointer;
  const std::function<void()>* kernel;
  char* shared;
  std::vector<std::function<void()>> transfers;
  std::vector<void (*)()> at_end;
  const int seed = Setting("KW_EMULATED_SCHEDULE", 0);
  Random random = Random(seed);
} scheduler;

void Suspend(Stop stop) {
  scheduler.running->stop = stop;
  KwSwitchStack(&scheduler.running->stack_pointer, scheduler.stack_pointer);
}

void RunKernels() {
  while (true) {
    (*scheduler.kernel)();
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

// Runs it up to a barrier, a condition or its end. False if it could not move at all.
bool RunWarp(int warp, bool backwards) {
  Fiber* lanes[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = &scheduler.fibers[warp * kLanes + lane];
  for (bool moved = false;;) {
    bool waits = false;
    for (int turn = 0; turn < kLanes; ++turn) {
      Fiber& fiber = *(scheduler.running = lanes[backwards ? kLanes - 1 - turn : turn]);
      if (fiber.stop == Stop::kNone || (fiber.stop == Stop::kCondition && (*fiber.condition)())) {
        KwSwitchStack(&scheduler.stack_pointer, fiber.stack_pointer);
        moved = true;
      }
      waits |= fiber.stop == Stop::kCondition;
    }
    if (waits) return moved;
    const bool collective = lanes[0]->stop == Stop::kWarpInstruction;
    void* operands[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lanes[lane]->stop != lanes[0]->stop ||
          (collective && lanes[lane]->instruction != lanes[0]->instruction)) {
        Fault("the lanes of a warp diverged at a collective instruction");
      }
      operands[lane] = lanes[lane]->operands;
    }
    if (!collective) return moved;
    lanes[0]->instruction(operands);
    for (Fiber* lane : lanes) lane->stop = Stop::kNone;
  }
}

bool LandATransfer() {
  auto& transfers = scheduler.transfers;
  if (transfers.empty()) return false;
  const auto chosen =
      transfers.begin() + (scheduler.seed ? scheduler.random.Below(transfers.size()) : 0);
  (*chosen)();
  transfers.erase(chosen);
  return true;
}

// The first in a ranking that can move does, so the last lag as far as they may. TMA is ranked too.
void RunWarps(int warps, bool backwards) {
  std::vector<int> ranking(warps + 1);
  std::iota(ranking.begin(), ranking.end(), 0);
  if (backwards) std::reverse(ranking.begin(), ranking.end() - 1);
  const auto first = scheduler.fibers.begin(), end = first + warps * kLanes;
  const auto stopped_at = [&](Stop stop) {
    return std::find_if(first, end, [=](const Fiber& f) { return f.stop != stop; }) == end;
  };
  for (int step = 0; !stopped_at(Stop::kExit); ++step) {
    if (scheduler.seed && (step == 0 || scheduler.random.Below(32) == 0)) {
      for (int i = warps; i > 0; --i) std::swap(ranking[i], ranking[scheduler.random.Below(i + 1)]);
    }
    const auto moves = [&](int actor) {
      return actor == warps ? LandATransfer() : RunWarp(actor, backwards);
    };
    if (std::any_of(ranking.begin(), ranking.end(), moves)) continue;
    if (!stopped_at(Stop::kBarrier)) Fault("deadlock: every thread has ended or waits for good");
    for (auto fiber = first; fiber != end; ++fiber) fiber->stop = Stop::kNone;
  }
}

}  // namespace

void RunGrid(unsigned blocks, int threads, int shared_bytes, const std::function<void()>& kernel) {
  void* shared;  // No byte to spare, so that AddressSanitizer sees an overrun.
  if (posix_memalign(&shared, 1024, shared_bytes)) throw std::bad_alloc();
  scheduler.shared = static_cast<char*>(shared);
  scheduler.kernel = &kernel;
  while (int(scheduler.fibers.size()) < threads) AddFiber();
  for (unsigned block = 0; block < blocks; ++block) {
    std::memset(shared, 0xFF, shared_bytes);
    for (int thread = 0; thread < threads; ++thread) {
      scheduler.fibers[thread].place = {unsigned(thread), block, blocks, threads, shared_bytes};
      scheduler.fibers[thread].stop = Stop::kNone;
    }
    RunWarps(threads / kLanes, block % 2);  // Each order hides the races that the other shows.
    if (!scheduler.transfers.empty()) Fault("a block ended with a TMA load in flight");
    for (const auto action : std::exchange(scheduler.at_end, {})) action();
  }
  std::free(shared);
}

int Setting(const char* variable, int otherwise) {
  const char* const text = std::getenv(variable);
  return text ? std::atoi(text) : otherwise;
}

void Fault(const char* what) {
  std::fflush(stdout);
  std::fprintf(stderr, "emulator: %s\n", what);
  std::_Exit(1);
}

const Place& Here() { return scheduler.running->place; }
char* SharedMemory() { return scheduler.shared; }
void SyncBlock() { Suspend(Stop::kBarrier); }
void StartTransfer(std::function<void()> land) { scheduler.transfers.push_back(std::move(land)); }
void AtEndOfBlock(void (*action)()) { scheduler.at_end.push_back(action); }

void RequireShared(const void* address, size_t bytes, size_t alignment) {
  const uintptr_t offset = uintptr_t(address) - uintptr_t(scheduler.shared);
  const size_t size = Here().shared_bytes;
  if (offset > size || bytes > size - offset) Fault("an address is outside shared memory");
  if (offset % alignment) Fault("an address in shared memory is misaligned");
}

void WaitUntil(const std::function<bool()>& condition) {
  scheduler.running->condition = &condition;
  Suspend(Stop::kCondition);
}

void RunWithWarp(WarpInstruction instruction, void* operands) {
  scheduler.running->instruction = instruction;
  scheduler.running->operands = operands;
  Suspend(Stop::kWarpInstruction);
}

}  // namespace kw::cuda::emulator
