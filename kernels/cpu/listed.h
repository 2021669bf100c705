// The registry's side of a CPU kernel of an operator list.
#pragma once

#include "kernels/cpu/context.h"
#include "kernels/cpu/kernel.h"
#include "kernels/runtime/listed.h"

namespace kw::cpu {

template <class Op>
class ListedKernel final : public Kernel<Op> {
 public:
  using Args = typename Op::Args;
  using Function = void (*)(const void* args, const Cpu& cpu);

  ListedKernel(ListedInstance<Op> instance, Features needs, int lanes, Function function)
      : Kernel<Op>(instance.name, Op::kTypes, needs),
        instance_(instance),
        lanes_(lanes),
        function_(function) {}

  const char* Refusal(const Args& args) const override { return instance_.refusal(args); }
  // The widest vectors, and then the most features.
  int Fitness(const Args&) const override { return 64 * lanes_ + __builtin_popcount(this->needs); }

  size_t WorkspaceBytes(const Args& args, const kw_launch& launch) const override {
    Arena counting;
    counting.Take<char>(Team(launch, Op::WorkOf(args)).threads(), StrideOf(args));
    return counting.used();
  }

  void Run(const Args& args, const kw_launch& launch) const override {
    if (Op::WritesNothing(args)) return;
    const DefaultFloatingPoint floating_point;
    const Team team(launch, Op::WorkOf(args));
    OwnWorkspace own;
    const int64_t stride = StrideOf(args);
    void* const workspace =
        launch.workspace || !stride ? launch.workspace : own.Reserve(WorkspaceBytes(args, launch));
    function_(&args, {team.threads(), static_cast<char*>(workspace), stride, &team, Share});
  }

 private:
  // A few runs for each thread, so that a slow core holds up no other.
  static constexpr int kRunsPerThread = 4;

  int64_t StrideOf(const Args& args) const {
    return RoundUp(Max(instance_.demands(args).workspace, 0), kCacheLine);
  }

  static void Share(const void* opaque, int64_t count, const void* body, Cpu::Range range) {
    const Team& team = *static_cast<const Team*>(opaque);
    if (team.threads() == 1 || count <= 1) return range(body, 0, count, 0);
    const int64_t length = CeilDiv(count, kRunsPerThread * team.threads());
    team.For(CeilDiv(count, length), [&](int64_t run, int worker) {
      range(body, run * length, Min(count, (run + 1) * length), worker);
    });
  }

  const ListedInstance<Op> instance_;
  const int lanes_;
  const Function function_;
};

}  // namespace kw::cpu
