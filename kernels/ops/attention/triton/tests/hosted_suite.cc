// The conformance suite as a library, so that Python can lend it kernels. The "device" is the
// host's memory, with a page after each array that cannot be touched.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "kernels/ops/attention/op.h"
#include "kernels/runtime/registry.h"

int SuiteMain(int argc, char** argv) asm("main");

namespace kw {
namespace {

// Returns null, or why it failed.
using Launcher = const char* (*)(const char* kernel, const Attention::Args* args);

Launcher launcher;
const char* const* kernel_names;
// From an array's address to its mapping.
std::map<void*, std::pair<char*, size_t>> arrays;

struct Lent : Kernel<Attention> {
  explicit Lent(const char* name)
      : Kernel(name, {SetOf(KW_FP16), SetOf(KW_FP16), KW_FP32, SetOf(KW_FP16)}, 0) {}

  void Run(const Args& args, const kw_launch&) const override {
    Require(arrays.count(args.q.data), "q: the pointer is to host memory");
    if (const char* failure = launcher(name, &args)) throw Error(KW_RUNTIME_ERROR, failure);
  }
};

kw_status Allocate(size_t bytes, void** memory) {
  const size_t page = sysconf(_SC_PAGESIZE), usable = RoundUp(bytes, page);
  void* const mapping =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* const first = static_cast<char*>(mapping);
  if (mapping == MAP_FAILED || mprotect(first + usable, page, PROT_NONE)) return KW_OUT_OF_MEMORY;
  arrays[*memory = first + usable - bytes] = {first, usable + page};
  return KW_OK;
}

void Release(void* memory) {
  const auto [first, bytes] = arrays.extract(memory).mapped();
  munmap(first, bytes);
}

// It has no cache and no clock, since nothing is timed.
constexpr DeviceServices kServices = {
    [](void**) -> kw_status { return KW_OK; },
    nullptr,
    Allocate,
    Release,
    [](void* to, const void* from, size_t bytes) -> kw_status {
      std::memcpy(to, from, bytes);
      return KW_OK;
    },
    nullptr,
    nullptr,
    [](kw_status (*queue)(void*), void* context) { return queue(context); }};

constexpr Backend kBackend = {"interpreter",
                              KW_FP16,
                              [](Features) -> const char* { return nullptr; },
                              [](FactSink) -> kw_status { return KW_OK; },
                              nullptr,
                              &kServices,
                              nullptr,
                              [](const kw_launch&) { return 1; }};

}  // namespace

void RegisterAllKernels(Registry& registry) {
  for (const char* const* name = kernel_names; *name; ++name) {
    registry.Add(new Lent(*name), {"causal", "window", "key_range", "sabi"});
  }
}

}  // namespace kw

const kw::Backend* kw_backend() { return &kw::kBackend; }

// `names` ends with null. Only a process's first call can set them.
extern "C" KW_API int kw_run_suite(const char* const* names, kw::Launcher launcher, int argc,
                                   char** argv) {
  kw::kernel_names = names;
  kw::launcher = launcher;
  return SuiteMain(argc, argv);
}
