#include "kernels/python/library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace kw::ops {

struct Library {
  decltype(&kw_last_error) last_error;
  decltype(&kw_gemm) gemm;
  decltype(&kw_gemm_choose) gemm_choose;
  decltype(&kw_attention) attention;
  decltype(&kw_attention_choose) attention_choose;
};

namespace {

constexpr Library kCpu{kw_last_error, kw_gemm, kw_gemm_choose, kw_attention, kw_attention_choose};
constexpr char kCudaVariable[] = "KERNELWORKS_CUDA_LIBRARY";

// Fills the registry now. A fork while another thread filled it would leave the child waiting.
[[maybe_unused]] const char* const kFirstKernel = kw_kernel_name(KW_GEMM, 0);

const char* Variable(const char* name) {
  const char* value = std::getenv(name);
  return value && *value ? value : nullptr;
}

const bool kVerbose = Variable("KERNELWORKS_VERBOSE");

std::string Parent(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string FindCudaLibrary() {
  if (const char* path = Variable(kCudaVariable)) return path;
  Dl_info extension;
  if (!dladdr(&kCpu, &extension)) throw Error(KW_RUNTIME_ERROR, "cannot locate the extension");
  const std::string package = Parent(Parent(extension.dli_fname));
  const std::string installed = package + "/native/libkernelworks_cuda.so";
  const std::string in_runfiles = Parent(package) + "/kernels/libkernelworks_cuda.so";
  for (const std::string& path : {installed, in_runfiles}) {
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  throw Error(
      KW_UNAVAILABLE,
      Join("CUDA tensors need the CUDA library, which is neither ", installed, " nor ", in_runfiles,
           "; build //kernels:libkernelworks_cuda.so, and set ", kCudaVariable, " to its path"));
}

Library OpenCudaLibrary() {
  const std::string path = FindCudaLibrary();
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw Error(KW_UNAVAILABLE, Join("cannot load the CUDA library: ", dlerror()));
  const auto find = [&](auto* like, const char* name) {
    if (void* symbol = dlsym(handle, name)) return reinterpret_cast<decltype(like)>(symbol);
    dlclose(handle);
    throw Error(KW_UNAVAILABLE, Join(path, " is not a Kernelworks library: it has no ", name));
  };
  return {find(kw_last_error, "kw_last_error"), find(kw_gemm, "kw_gemm"),
          find(kw_gemm_choose, "kw_gemm_choose"), find(kw_attention, "kw_attention"),
          find(kw_attention_choose, "kw_attention_choose")};
}

// Takes no lock, so that a fork cannot leave one held. A failure is tried again by the next call.
const Library& CudaLibrary() {
  static std::atomic<const Library*> loaded{nullptr};
  if (!loaded) {
    auto library = std::make_unique<const Library>(OpenCudaLibrary());
    const Library* none = nullptr;
    if (loaded.compare_exchange_strong(none, library.get())) library.release();
  }
  return *loaded;
}

void Check(const Library& library, kw_status status) {
  if (status == KW_OK) return;
  std::string message = library.last_error();
  // The operators cannot use the C ABI's name for this option: torch.compile has taken it.
  if (message.rfind("kernel:", 0) == 0) message.insert(message.find(':'), "_name");
  throw Error(status, message);
}

template <class Choose, class Args>
void Announce(Choose choose, const Args& args, const kw_options& options, const std::string& what) {
  const char* kernel;
  if (choose(&args, &options, &kernel) != KW_OK) return;
  std::fprintf(stderr, "kernelworks: %s: %s\n", what.c_str(), kernel);
}

}  // namespace

Runner::Runner(const Launch& launch, const std::optional<std::string>& kernel, int64_t threads)
    : library_(launch.device.type == Device::kCuda ? CudaLibrary() : kCpu),
      options_{kernel ? kernel->c_str() : nullptr, static_cast<int32_t>(threads), launch.stream} {
  Require(options_.threads == threads, "threads: ", threads, " is out of range");
}

void Runner::Run(const kw_gemm_args& args) const {
  if (kVerbose)
    Announce(library_.gemm_choose, args, options_,
             Join("m=", args.m, " n=", args.n, " k=", args.k));
  Check(library_, library_.gemm(&args, &options_));
}

void Runner::Run(const kw_attention_args& args) const {
  if (kVerbose)
    Announce(library_.attention_choose, args, options_,
             Join("s_q=", args.s_q, " s_kv=", args.s_kv));
  Check(library_, library_.attention(&args, &options_));
}

kw_dtype AbiDType(DType dtype) {
  if (dtype == DType::kFloat32) return KW_FP32;
  if (dtype == DType::kFloat16) return KW_FP16;
  if (dtype == DType::kBfloat16) return KW_BF16;
  throw TypeError(Join("the kernel libraries have no ", DTypeName(dtype)));
}

}  // namespace kw::ops
