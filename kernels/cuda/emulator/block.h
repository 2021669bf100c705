// Runs a block of GPU threads on one host thread.
//
// The schedule is as unkind as the hardware may be: a lane runs alone up to the warp's next
// collective instruction, and a warp alone for as long as it can. So a missing barrier gives a
// wrong result every time. KW_EMULATED_SCHEDULE seeds other orders of the warps and of TMA.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace kw::cuda::emulator {

constexpr int kLanes = 32;

// One block after another. Shared memory starts as all ones, which is NaN in every type.
void RunGrid(unsigned blocks, int threads, int shared_bytes, const std::function<void()>& kernel);

// The number in an environment variable.
int Setting(const char* variable, int otherwise);

// Ends the process, for what would be undefined or slow on a GPU. Each message has a planted bug.
[[noreturn]] void Fault(const char* what);

// The rest is for the running thread.

struct Place {
  unsigned thread, block, blocks;
  int threads, shared_bytes;
};

const Place& Here();
char* SharedMemory();
void RequireShared(const void* address, size_t bytes, size_t alignment);
void SyncBlock();

// Lets others run, and returns once `condition` holds.
void WaitUntil(const std::function<bool()>& condition);

// Once all lanes of the warp have come, calls `instruction` with each one's operands.
using WarpInstruction = void (*)(void* const* operands);
void RunWithWarp(WarpInstruction instruction, void* operands);

// The value that another lane gave: the one whose number differs from this one's in `bits`.
template <class Value>
Value ShuffleXor(Value value, int bits) {
  struct Operands {
    Value given, taken;
    int bits;
  } own = {value, value, bits};
  const auto shuffle = [](void* const* lanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      Operands& each = *static_cast<Operands*>(lanes[lane]);
      if (unsigned(each.bits) >= kLanes) continue;  // With no such lane, it keeps its own.
      each.taken = static_cast<Operands*>(lanes[lane ^ each.bits])->given;
    }
  };
  RunWithWarp(shuffle, &own);
  return own.taken;
}

// `land` is called at some later time, in no particular order with other transfers.
void StartTransfer(std::function<void()> land);

void AtEndOfBlock(void (*action)());

// What a part of the hardware remembers during one block. It is made when the block first uses it,
// and its destructor looks for the faults that show only once every thread has ended.
template <class Unit>
Unit& The() {
  static std::optional<Unit> unit;
  if (!unit) AtEndOfBlock([] { unit.reset(); });
  return unit ? *unit : unit.emplace();
}

}  // namespace kw::cuda::emulator
