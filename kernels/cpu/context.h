// The threads and the workspace that a CPU kernel of an operator list is given.
#pragma once

#include <cstdint>
#include <type_traits>

namespace kw::cpu {

struct Cpu {
  // Calls body(index), or body(index, worker), for each index below `count`, on as many threads as
  // the call is worth. No two threads have the same worker number, which is below `threads`.
  template <class Body>
  void For(int64_t count, const Body& body) const {
    share(team, count, &body, [](const void* opaque, int64_t first, int64_t end, int worker) {
      const Body& work = *static_cast<const Body*>(opaque);
      for (int64_t index = first; index < end; ++index) {
        if constexpr (std::is_invocable_v<Body, int64_t>) {
          static_cast<void>(worker), work(index);
        } else {
          work(index, worker);
        }
      }
    });
  }

  // The bytes that the family's `workspace` asks for, for each worker, on a cache line.
  template <class Element>
  Element* Workspace(int worker = 0) const {
    return reinterpret_cast<Element*>(workspace + worker * workspace_stride);
  }

  using Range = void (*)(const void* body, int64_t first, int64_t end, int worker);

  int threads;
  char* workspace;
  int64_t workspace_stride;
  const void* team;
  void (*share)(const void* team, int64_t count, const void* body, Range range);
};

}  // namespace kw::cpu
