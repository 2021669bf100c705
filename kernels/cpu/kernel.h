// What every CPU kernel shares: its instruction set, its workspace and its floating-point mode.
#pragma once

#include "kernels/cpu/arena.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/tiles.h"
#include "kernels/runtime/buffer.h"
#include "kernels/runtime/registry.h"

namespace kw::cpu {

// What the generator says of a kernel.
struct Instance {
  const char* name;
  const Isa& isa;
  kw_dtype dtype;    // Of its tile's operands.
  int64_t cache[3];  // Its cache tile's sides, in the order of its name.

  const Steps& steps() const { return *isa.StepsOf(dtype); }
  Types Exactly() const { return {SetOf(dtype), SetOf(dtype), AccumulatorOf(dtype), kFloats}; }
  // An fp32 tile serves any floating type, if the kernel widens its operands as it packs them.
  Types Widening() const {
    return dtype == KW_FP32 ? Types{kFloats, kFloats, KW_FP32, kFloats} : Exactly();
  }
  // Orders kernels by their instructions: wider vectors, then more values in each product. Lower
  // fitness, from 0 to 9, is for a kernel to add.
  int Rank() const {
    return 100 * (isa.lanes + (isa.needs != 0)) + 10 * ValuesPerStep(dtype) / steps().a_words;
  }
};

// A workspace of our own. A thread keeps a small one between calls, as fresh pages are slow.
class OwnWorkspace {
 public:
  void* Reserve(int64_t bytes) {
    thread_local Buffer kept;
    return (bytes > kMostKeptBytes ? large_ : kept).Reserve<char>(bytes);
  }

 private:
  static constexpr int64_t kMostKeptBytes = 64 << 20;
  Buffer large_;
};

template <class Op>
class CpuKernel : public Kernel<Op> {
 public:
  using Args = typename Op::Args;

  CpuKernel(const Instance& instance, Types types)
      : Kernel<Op>(instance.name, types, instance.isa.needs), instance_(instance) {}

  int Fitness(const Args&) const override { return instance_.Rank(); }

  size_t WorkspaceBytes(const Args& args, const kw_launch& launch) const final {
    Arena counting;
    Execute(args, launch, counting);
    return counting.used();
  }

  void Run(const Args& args, const kw_launch& launch) const final {
    const DefaultFloatingPoint floating_point;
    OwnWorkspace own;
    Arena arena(launch.workspace ? launch.workspace : own.Reserve(WorkspaceBytes(args, launch)));
    Execute(args, launch, arena);
  }

 protected:
  // While the arena is counting, this reads no tensor.
  virtual void Execute(const Args& args, const kw_launch& launch, Arena& arena) const = 0;

  const Instance instance_;
};

// A cache tile is only data, so a kernel that was built stands for all that differ from it in that.
// `broken_rule` says which of the family's rules a cache tile breaks, or gives null.
Retiler RetilerOf(const Instance& built, AnyKernel* (*make)(const Instance&),
                  const char* (*broken_rule)(const int64_t* cache));

// The instruction sets of this library's kernels. Generated, and ended by a null.
extern const Isa* const kInstructionSets[];

}  // namespace kw::cpu
