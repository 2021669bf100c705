#include "kernels/python/library.h"

#include <cstdio>
#include <cstdlib>

#include "kernels/runtime/selection.h"

namespace kw::ops {
namespace {

// Fills the registry now. A fork while another thread filled it would leave the child waiting.
[[maybe_unused]] const char* const kFirstKernel = LinkedLibrary().kernel_name(0, 0);

const char* Variable(const char* name) {
  const char* value = std::getenv(name);
  return value && *value ? value : nullptr;
}

const bool kVerbose = Variable("KERNELWORKS_VERBOSE");

// The module sets `place` as it is imported, and `bench op` the rest.
struct Settings {
  LibraryPlace place;
  std::string host_backend = RowOf({}).name;
  bool uses_triton = false, records = false;
  const char* latest_kernel = "";
};

Settings& TheSettings() {
  static Settings& settings = *new Settings;
  return settings;
}

const Library& Named(const std::string& backend) {
  return FindLibrary(backend, [] { return TheSettings().place; });
}

// Always the whole team: after a smaller one, OpenMP would end the threads that PyTorch wants next.
void RunOnHostThreads(void* context, int32_t /*wanted*/, void (*work)(void*), void* job) {
  const auto& host = *static_cast<const HostThreads*>(context);
  host.parallel(work, job, host.count, 0);
}

kw_thread_pool PoolOf(const HostThreads& host, int64_t threads) {
  kw_thread_pool pool{nullptr, const_cast<HostThreads*>(&host), host.count};
  if (!host.parallel) return pool;
  if (const char* count = threads ? nullptr : Variable("KERNELWORKS_NUM_THREADS")) {
    threads = std::atoll(count);
  }
  if (threads <= host.count) pool.run = RunOnHostThreads;
  return pool;
}

}  // namespace

// The other back ends' libraries are FOLDER/libSTEM_BACKEND.so.
extern "C" KW_API void kw_look_for_libraries_at(const char* folder, const char* stem) {
  TheSettings().place = {folder, stem};
}

// Null, or what is wrong with the file.
extern "C" KW_API const char* kw_use_selection_everywhere(const char* path) {
  return Guarded([&] { UseSelectionEverywhere(path); }) == KW_OK ? nullptr : LastError();
}

// Sends the host's tensors to another library, such as one of emulated kernels.
extern "C" KW_API void kw_serve_host_from(const char* backend) {
  TheSettings().host_backend = backend;
}

// Once Python has connected itself to that library.
extern "C" KW_API void kw_use_triton() { TheSettings().uses_triton = true; }

// Null past the last, or if there is no such library.
extern "C" KW_API const char* kw_kernel_of(const char* backend, const char* operation,
                                           size_t index) {
  const char* name = nullptr;
  Guarded([&] { name = Named(backend).kernel_name(NumberFor(operation), index); });
  return name;
}

// As a selection names it. Valid until the next call.
extern "C" KW_API const char* kw_machine_of(const char* backend) {
  static std::string kind;
  Guarded([&] { kind = MachineKind(*Named(backend).backend); });
  return kind.c_str();
}

// The kernel of the latest call that was made while `records` was set.
extern "C" KW_API const char* kw_latest_kernel(bool records) {
  TheSettings().records = records;
  return TheSettings().latest_kernel;
}

Runner::Runner(const Launch& launch, const std::optional<std::string>& kernel, int64_t threads,
               bool no_wait, bool prefers_triton)
    : scratch_(launch.scratch) {
  const auto [name, reach] = RowOf(launch.device);
  const bool names_triton = kernel && kernel->rfind("triton", 0) == 0;
  if (reach == Reach::kHost) {
    first_ = &Named(TheSettings().host_backend);
  } else if (reach == Reach::kTriton || names_triton) {
    if (!TheSettings().uses_triton) {
      throw Error(KW_UNSUPPORTED, Join("its Triton kernels have never run on ", name,
                                       ", so they wait for enable_triton()"));
    }
    first_ = &Named("triton");
  } else if (kernel || !TheSettings().uses_triton) {
    first_ = &Named(name);
  } else {
    // An installation may have no library of the device's own.
    Guarded([&] { first_ = &Named(name); });
    second_ = &Named("triton");
    if (prefers_triton || !first_) std::swap(first_, second_);
  }
  launch_.size = sizeof launch_;
  launch_.kernel = kernel ? kernel->c_str() : nullptr;
  launch_.threads = threads;
  launch_.pool = PoolOf(launch.host, threads);
  launch_.stream = launch.stream;
  launch_.no_wait = no_wait;
}

bool Runner::IsWatched() { return kVerbose || TheSettings().records; }

void Runner::Announce(const std::string& problem, const kw_plan& plan) {
  if (TheSettings().records) TheSettings().latest_kernel = plan.kernel;
  if (kVerbose) std::fprintf(stderr, "kernelworks: %s: %s\n", problem.c_str(), plan.kernel);
}

kw_plan Runner::PlanInEither(kw_operation operation, const void* args,
                             const Library*& library) const {
  kw_plan plan{};
  plan.size = sizeof plan;
  library = first_;
  const kw_status status = first_->plan_run(operation, args, &launch_, &plan);
  if (!second_ || (status != KW_UNSUPPORTED && status != KW_UNAVAILABLE)) {
    return Check(*first_, status), plan;
  }
  library = second_;
  if (second_->plan_run(operation, args, &launch_, &plan) == KW_OK) return plan;
  throw Error(status, Join(first_->last_error(), "; and ", second_->last_error()));
}

void Runner::Check(const Library& library, kw_status status) {
  if (status == KW_OK) return;
  std::string message = library.last_error();
  // The operators cannot use the C ABI's name for this option: torch.compile has taken it.
  if (message.rfind("kernel:", 0) == 0) message.insert(message.find(':'), "_name");
  throw Error(status, message);
}

kw_dtype AbiDType(DType dtype) {
  constexpr std::pair<DType, kw_dtype> kSame[] = {
      {DType::kFloat32, KW_FP32}, {DType::kFloat16, KW_FP16}, {DType::kBfloat16, KW_BF16},
      {DType::kInt8, KW_INT8},    {DType::kInt32, KW_INT32},  {DType::kInt64, KW_INT64},
      {DType::kBool, KW_BOOL},    {DType::kUint16, KW_UINT16}};
  for (const auto& [known, in_abi] : kSame) {
    if (known == dtype) return in_abi;
  }
  throw TypeError(Join("the kernel libraries have no ", DTypeName(dtype)));
}

}  // namespace kw::ops
