#ifndef KERNELS_CPU_THREAD_POOL_H_
#define KERNELS_CPU_THREAD_POOL_H_

#include <cstdint>
#include <functional>

namespace kw::cpu {

void RunOnPool(int threads, int64_t tasks, const std::function<void(int64_t)>& body);

// Calls body(0) to body(tasks - 1), in that order of starting, on up to `threads` threads of which
// the caller is one. A caller that finds the pool busy works alone. An exception reaches the
// caller.
template <class Body>
void ParallelFor(int threads, int64_t tasks, const Body& body) {
  if (threads > 1 && tasks > 1) return RunOnPool(threads, tasks, std::cref(body));
  for (int64_t task = 0; task < tasks; ++task) body(task);
}

}  // namespace kw::cpu

#endif  // KERNELS_CPU_THREAD_POOL_H_
