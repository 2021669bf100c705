#include "kernels/cpu/machine.h"

#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string_view>

#include "kernels/runtime/error.h"

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace kw::cpu {
namespace {

// A value of KERNELWORKS_MAX_ISA, the feature that it stands for, and those that it leaves.
struct Ceiling {
  std::string_view name;
  Features needs, features;
};

#if defined(__x86_64__)

constexpr Ceiling kCeilings[] = {{"portable", 0, 0},
                                 {"avx2", feature::avx2, feature::avx2},
                                 {"avx512", feature::avx512f, ~Features{0}}};

Features Probe() {
  unsigned eax, ebx, ecx, edx;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  __builtin_cpu_init();
#define KW_PROBE(name) (__builtin_cpu_supports(#name) ? Features{feature::name} : 0)
  return (f16c && __builtin_cpu_supports("fma") ? KW_PROBE(avx2) : 0) | KW_PROBE(avx512f) |
         KW_PROBE(avx512bw) | KW_PROBE(avx512bf16) | KW_PROBE(avx512vnni);
#undef KW_PROBE
}

std::string Design() {
  unsigned eax, ebx, ecx, edx, maker[4] = {};
  __cpuid(0, eax, maker[0], maker[2], maker[1]);
  __cpuid(1, eax, ebx, ecx, edx);
  return Join(reinterpret_cast<char*>(maker), " family ", (eax >> 8 & 15) + (eax >> 20 & 255),
              " model ", (eax >> 4 & 15) + (eax >> 12 & 240));
}

// Denormals-are-zero, the rounding mode, and flush-to-zero.
constexpr uint32_t kModeBits = 1 << 6 | 3 << 13 | 1 << 15;
uint32_t Control() { return __builtin_ia32_stmxcsr(); }
void SetControl(uint32_t bits) { __builtin_ia32_ldmxcsr(bits); }

#else

constexpr Ceiling kCeilings[] = {{"portable", 0, 0}, {"neon", feature::asimd, ~Features{0}}};

Features Probe() {
  return feature::asimd | (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? Features{feature::asimddp} : 0) |
         (getauxval(AT_HWCAP2) & HWCAP2_BF16 ? Features{feature::bf16} : 0);
}

// The register that names the core's maker and part, without its variant and revision.
std::string Design() {
  uint64_t id = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> std::hex >> id;
  return Join("Arm maker ", id >> 24 & 255, " part ", id >> 4 & 4095);
}

// Flush-to-zero for fp16, the rounding mode, and flush-to-zero.
constexpr uint32_t kModeBits = 1 << 19 | 3 << 22 | 1 << 24;
uint32_t Control() { return __builtin_aarch64_get_fpcr(); }
void SetControl(uint32_t bits) { __builtin_aarch64_set_fpcr(bits); }

#endif

Features Allowed() {
  const char* name = std::getenv("KERNELWORKS_MAX_ISA");
  if (!name || !*name) return ~Features{0};
  std::string known;
  for (const Ceiling& ceiling : kCeilings) {
    if (ceiling.name == name) return ceiling.features;
    known += Join(known.empty() ? "" : ", ", ceiling.name);
  }
  Reject("KERNELWORKS_MAX_ISA: must be one of ", known, " on this architecture, and is '", name,
         "'");
}

int ThreadsInEnvironment() {
  const char* const text = std::getenv("KERNELWORKS_NUM_THREADS");
  if (!text || !*text) return 0;
  char* end;
  const long count = std::strtol(text, &end, 10);
  Require(!*end && count >= 1 && count <= KW_MAX_THREADS,
          "KERNELWORKS_NUM_THREADS: must be from 1 to ", int{KW_MAX_THREADS}, ", and is '", text,
          "'");
  return count;
}

// The cores' worth of time that this process's cgroup, and each above it, may use.
int64_t CoresInQuota() {
  int64_t cores = KW_MAX_THREADS;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // hierarchy:controllers:path, where version 2 names no controllers.
    const size_t first = line.find(':'), second = line.find(':', first + 1);
    const std::string controllers = "," + line.substr(first + 1, second - first - 1) + ",";
    const bool version2 = controllers == ",,";
    if (!version2 && controllers.find(",cpu,") == std::string::npos) continue;
    for (std::string path = line.substr(second + 1);; path.erase(path.rfind('/'))) {
      const std::string folder = (version2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu") + path;
      int64_t quota = 0, period = 0;
      if (version2) {
        std::ifstream(folder + "/cpu.max") >> quota >> period;
      } else {
        std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
        std::ifstream(folder + "/cpu.cfs_period_us") >> period;
      }
      if (quota > 0 && period > 0) cores = Min(cores, CeilDiv(quota, period));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return cores;
}

int UsableCores() {
  cpu_set_t cores;
  return Min(sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1,
             CoresInQuota());
}

}  // namespace

const char* WhyMissing(Features needs) {
  static const Features present = Probe(), allowed = Allowed();
  if (needs & ~present) return "this CPU lacks its instruction set";
  if (needs & ~allowed) return "KERNELWORKS_MAX_ISA rules out its instruction set";
  return nullptr;
}

std::string KindOfCpu() {
  std::string_view widest;
  for (const Ceiling& ceiling : kCeilings) {
    if (!WhyMissing(ceiling.needs)) widest = ceiling.name;
  }
  return Join(Design(), ", ", widest);
}

int64_t L2CacheBytes() {
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? reported : 512 << 10;
}

int ThreadsAllowed(const kw_launch& launch) {
  if (launch.threads) return launch.threads;
  if (static const int asked = ThreadsInEnvironment(); asked) return asked;
  if (launch.pool.threads) return Min(launch.pool.threads, KW_MAX_THREADS);
  static const int cores = UsableCores();
  return cores;
}

DefaultFloatingPoint::DefaultFloatingPoint() : saved_(Control()) {
  if (saved_ & kModeBits) SetControl(saved_ & ~kModeBits);
}

DefaultFloatingPoint::~DefaultFloatingPoint() {
  if (saved_ & kModeBits) SetControl(saved_);
}

}  // namespace kw::cpu
