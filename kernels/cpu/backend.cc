#include <algorithm>
#include <chrono>

#include "kernels/cpu/kernel.h"

namespace kw::cpu {
namespace {

// The best of several tries, in billions a second. `work` returns how much it did.
template <class Work>
double PeakRate(const Work& work) {
  double best = 0;
  for (int attempt = 0; attempt < 7; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double amount = work();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, amount / time.count());
  }
  return best;
}

// Loads one word of each cache line, from four places at once, as that keeps most lines in flight.
double MemoryRate() {
  constexpr int64_t kBytes = 512 << 20, kStreams = 4, kStream = kBytes / kStreams;
  Buffer buffer;
  char* const memory = buffer.Reserve<char>(kBytes);
  std::fill_n(memory, kBytes, 1);
  return PeakRate([&] {
    for (int64_t at = 0; at < kStream; at += kCacheLine) {
#pragma GCC unroll 4
      for (int stream = 0; stream < kStreams; ++stream) {
        static_cast<void>(static_cast<volatile char*>(memory)[stream * kStream + at]);
      }
    }
    return kBytes;
  });
}

kw_status MeasureLimits(FactSink sink) {
  return Guarded([&] {
    for (const kw_dtype dtype : {KW_FP32, KW_FP16, KW_BF16, KW_INT8}) {
      double peak = 0;
      for (const Isa* const* isa = kInstructionSets; *isa; ++isa) {
        const Steps* const steps = (*isa)->StepsOf(dtype);
        if (!steps || WhyMissing((*isa)->needs)) continue;
        peak = std::max(peak, PeakRate([&] { return steps->spin(200'000); }));
      }
      if (peak > 0) sink.Number(Join("peak_", NameOf(dtype), "_gflops").c_str(), std::round(peak));
    }
    sink.Number("memory_gb_per_s", std::round(10 * MemoryRate()) / 10);
  });
}

kw_status Describe(FactSink sink) {
  return Guarded([&] { sink.Text("kind", KindOfCpu().c_str()); });
}

constexpr Backend kBackend = {"cpu",         KW_FP32, WhyMissing, Describe,
                              MeasureLimits, nullptr, nullptr,    ThreadsAllowed};

}  // namespace
}  // namespace kw::cpu

const kw::Backend* kw_backend() { return &kw::cpu::kBackend; }
