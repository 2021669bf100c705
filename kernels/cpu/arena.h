#pragma once

#include <new>

#include "kernels/cpu/isa.h"

namespace kw::cpu {

// Deals out a call's workspace. An arena with no memory only counts: a kernel takes its arrays
// first and returns if it was counting, so one piece of code both sizes a workspace and uses it.
class Arena {
 public:
  Arena() = default;
  explicit Arena(void* memory) : memory_(static_cast<char*>(memory)) {}

  bool counting() const { return !memory_; }
  int64_t used() const { return used_; }

  // An aligned array of the product of `counts`, valid while the call lasts.
  template <class Element, class... Counts>
  Element* Take(Counts... counts) {
    int64_t bytes = sizeof(Element);
    if ((__builtin_mul_overflow(bytes, counts, &bytes) || ...) || bytes > kMostBytes - used_) {
      throw std::bad_alloc();
    }
    char* const start = memory_ ? memory_ + used_ : nullptr;
    used_ += (bytes + kCacheLine - 1) & -kCacheLine;
    return reinterpret_cast<Element*>(start);
  }

  struct Shares {
    char* first;
    int64_t bytes;
    Arena operator[](int64_t index) const { return Arena(first + index * bytes); }
  };

  // So many arenas, each large enough for what `use` takes from the counting one that it is given.
  template <class Use>
  Shares TakeShares(int64_t count, const Use& use) {
    Arena one;
    use(one);
    return {Take<char>(count, one.used_), one.used_};
  }

 private:
  static constexpr int64_t kMostBytes = int64_t{1} << 60;

  char* memory_ = nullptr;
  int64_t used_ = 0;
};

}  // namespace kw::cpu
