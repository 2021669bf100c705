#include "kernels/cpu/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "kernels/runtime/error.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace kw::cpu {
namespace {

// From slowest to fastest, for this architecture.
#if defined(__x86_64__)
constexpr std::string_view kNames[] = {"portable", "avx2", "avx512"};
#else
constexpr std::string_view kNames[] = {"portable", "neon"};
#endif

int RankOf(std::string_view name) {
  return std::find(std::begin(kNames), std::end(kNames), name) - kNames;
}

int HighestSupported() {
#if defined(__x86_64__)
  unsigned eax, ebx, ecx, edx;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  __builtin_cpu_init();
  if (!f16c || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  return __builtin_cpu_supports("avx512f") ? 2 : 1;
#else
  return 1;
#endif
}

int HighestAllowed() {
  const char* name = std::getenv("KERNELWORKS_MAX_ISA");
  if (!name || !*name) return std::size(kNames);
  Require(RankOf(name) < int{std::size(kNames)}, "KERNELWORKS_MAX_ISA: '", name,
          "' is not an instruction set of this architecture, such as portable or ", kNames[1]);
  return RankOf(name);
}

int DefaultThreads() {
  if (const char* text = std::getenv("KERNELWORKS_NUM_THREADS"); text && *text) {
    char* end;
    const long count = std::strtol(text, &end, 10);
    Require(!*end && count >= 1 && count <= 1024,
            "KERNELWORKS_NUM_THREADS: must be from 1 to 1024, and is '", text, "'");
    return count;
  }
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

const char* WhyUnusable(const Isa& isa) {
  static const int supported = HighestSupported(), allowed = HighestAllowed();
  if (isa.rank > supported) return "this CPU lacks its instruction set";
  if (isa.rank > allowed) return "KERNELWORKS_MAX_ISA rules out its instruction set";
  return nullptr;
}

int64_t L2CacheBytes() {
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? reported : 512 << 10;
}

int ThreadsFor(double operations, int wanted) {
  // About what a core does in the time that it takes to hand it work.
  constexpr double kOperationsPerThread = 2e6;
  if (wanted == 0) {
    static const int default_threads = DefaultThreads();
    wanted = default_threads;
  }
  return std::clamp<double>(operations / kOperationsPerThread, 1, wanted);
}

}  // namespace kw::cpu
