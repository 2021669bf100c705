#pragma once

#include <cstdint>

namespace kw {

// SplitMix64: the same stream with every compiler and library, which <random> does not promise.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  int64_t Below(int64_t limit) { return Next() % limit; }

  // A sum of four uniform values, with mean 0 and variance 1.
  float NearlyNormal() {
    const uint64_t bits = Next();
    const int sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    return (sum - 2 * 0xFFFF) * (1.7320508f / 65536);
  }

 private:
  uint64_t state_;
};

}  // namespace kw
