#pragma once

#include "kernels/bench/device.h"

namespace kw::bench {

struct Contender {
  Result* result;
  std::function<kw_status()> call;
};

// Runs a call once and checks its output. `check` returns what is wrong, or an empty string.
// Returns the call's time, which also serves as a first warm-up.
double Verify(const Device& device, const Contender& contender,
              const std::function<std::string()>& check);

class Timer {
 public:
  explicit Timer(const Flags& flags);

  // Gives samples to each contender that passed. They take turns, so that a drift of the machine
  // falls on all alike. `round_us` is about how long one call of each takes.
  void Measure(const Device& device, const std::vector<Contender>& contenders,
               double round_us) const;

 private:
  const int64_t repetitions_;
  // Shorter calls are timed in batches, each after a call that warms the caches.
  const double sample_us_;
  const bool interleaved_;
};

}  // namespace kw::bench
