#pragma once

#include <algorithm>
#include <functional>

#include "kernels/cpu/machine.h"

namespace kw::cpu {

using TaskBody = std::function<void(int64_t task, int worker)>;

// The threads of one call: the caller's own pool if it gave one, else ours.
class Team {
 public:
  // The calling thread alone.
  Team() = default;
  // No more threads than are worth waking for so many floating-point operations.
  Team(const kw_launch& launch, double operations)
      : threads_(std::clamp<double>(operations / kOperationsPerThread, 1, ThreadsAllowed(launch))),
        host_(launch.pool) {}

  int threads() const { return threads_; }

  // Calls body(task, worker) for each task, starting them in order. No two threads have the same
  // worker number, which is below threads(). A caller that finds our pool busy works alone. An
  // exception reaches the caller.
  template <class Body>
  void For(int64_t tasks, const Body& body) const {
    if (threads_ > 1 && tasks > 1) return Share(tasks, std::cref(body));
    for (int64_t task = 0; task < tasks; ++task) body(task, 0);
  }

 private:
  // About what a core does in the time that it takes to hand it work.
  static constexpr double kOperationsPerThread = 2e6;

  void Share(int64_t tasks, const TaskBody& body) const;

  int threads_ = 1;
  kw_thread_pool host_ = {};
};

}  // namespace kw::cpu
