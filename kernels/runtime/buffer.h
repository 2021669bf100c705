#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "kernels/runtime/numbers.h"

namespace kw {

// Aligned host memory that only grows, and forgets its content when it does.
class Buffer {
 public:
  template <class Element>
  Element* Reserve(int64_t count) {
    int64_t bytes;
    if (__builtin_mul_overflow(count, sizeof(Element), &bytes) || bytes > INT64_MAX / 2) {
      throw std::bad_alloc();
    }
    if (bytes > capacity_ || !data_) Allocate(bytes);
    return static_cast<Element*>(data_.get());
  }

 private:
  void Allocate(int64_t bytes) {
    // On huge pages a packed block takes one TLB entry and spreads evenly over the cache's sets.
    constexpr int64_t kHugePage = 2 << 20;
    const int64_t alignment = bytes >= kHugePage / 8 ? kHugePage : 64;
#if defined(__SANITIZE_ADDRESS__)
    const int64_t size = bytes;  // Spare room would hide an overrun.
#else
    const int64_t size = RoundUp(bytes + 1, alignment);
#endif
    data_.reset();
    capacity_ = 0;
    void* memory;
    if (posix_memalign(&memory, alignment, size)) throw std::bad_alloc();
    if (alignment == kHugePage) madvise(memory, size, MADV_HUGEPAGE);
    data_.reset(memory);
    capacity_ = size;
  }

  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> data_;
  int64_t capacity_ = 0;
};

}  // namespace kw
