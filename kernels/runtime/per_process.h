#pragma once

#include <pthread.h>

#include <atomic>

namespace kw {

// One T, made at first use and never destroyed. A forked child has none of its parent's threads,
// and may find a mutex held, so it makes its own.
template <class T>
class PerProcess {
 public:
  static T& Get() {
    static_cast<void>(kForkHandler);  // Its use is what registers it, as the library loads.
    if (!current_) {
      T *fresh = new T, *none = nullptr;
      if (!current_.compare_exchange_strong(none, fresh)) delete fresh;
    }
    return *current_;
  }

 private:
  static inline std::atomic<T*> current_{nullptr};
  static inline const int kForkHandler =
      pthread_atfork(nullptr, nullptr, [] { current_ = nullptr; });
};

}  // namespace kw
