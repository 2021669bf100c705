#include <algorithm>
#include <cstdio>
#include <utility>

#include "kernels/bench/backend.h"
#include "kernels/bench/gpu_services.h"

namespace kw::bench {
namespace {

void Check(const GpuServices& gpu, kw_status status) {
  if (status != KW_OK) throw Error(status, gpu.last_error());
}

class DeviceArray : public Array {
 public:
  DeviceArray(const GpuServices& gpu, int64_t bytes, int64_t copies)
      : Array(bytes), gpu_(gpu), stride_(RoundUp(bytes + !bytes, 256)), copies_(copies) {
    void* memory;
    Check(gpu, gpu.allocate(stride_ * copies, &memory));
    memory_ = static_cast<char*>(memory);
  }
  ~DeviceArray() override { gpu_.release(memory_); }

  void* placed() const override { return memory_ + turn_++ % copies_ * stride_; }
  void Download() override { Check(gpu_, gpu_.copy(host(), memory_, bytes())); }

  void Upload() override {
    Check(gpu_, gpu_.copy(memory_, host(), bytes()));
    for (int64_t done = 1; done < copies_; done *= 2) {
      Check(gpu_,
            gpu_.copy(memory_ + done * stride_, memory_, Min(done, copies_ - done) * stride_));
    }
  }

 private:
  const GpuServices& gpu_;
  const int64_t stride_, copies_;
  char* memory_;
  mutable int64_t turn_ = 0;
};

class CudaBackend : public Backend {
 public:
  CudaBackend(Api api, const GpuServices& gpu) : Backend("cuda", api), gpu_(gpu) {
    Check(gpu, gpu.describe(&facts_));
    if (facts_.capability < 80) {
      throw Error(KW_UNAVAILABLE, "no usable GPU: it is older than compute capability 8.0");
    }
  }

  std::unique_ptr<Array> Allocate(int64_t bytes) const override {
    return std::make_unique<DeviceArray>(gpu_, bytes, 1);
  }

  // Between two uses of one copy, the others fill the L2 cache twice over.
  std::unique_ptr<Array> AllocateInput(int64_t bytes, int64_t bytes_of_all_inputs) const override {
    const int64_t round = std::max<int64_t>(bytes_of_all_inputs, 1024);
    const int64_t others = CeilDiv(2 * int64_t{facts_.l2_cache_bytes}, round);
    return std::make_unique<DeviceArray>(gpu_, bytes, 1 + others);
  }

  double Time(const std::function<void()>& work) const override {
    double microseconds;
    Check(gpu_, gpu_.start_clock());
    work();
    Check(gpu_, gpu_.stop_clock(&microseconds));
    return microseconds;
  }

  Fields Machine() const override {
    Fields fields = HostMachine();
    fields.Text("gpu", facts_.name)
        .Text("compute_capability", Join(facts_.capability / 10, ".", facts_.capability % 10))
        .Number("multiprocessors", facts_.multiprocessors)
        .Number("gpu_l2_cache_kib", facts_.l2_cache_bytes >> 10)
        .Number("cuda_driver", facts_.driver_version);
    return facts_.cublas_version ? fields.Number("cublas", facts_.cublas_version) : fields;
  }

  std::optional<GemmPeer> PeerFor(const kw_gemm_args& args) const override {
    if (args.m == 0 || args.n == 0 || args.k == 0) return std::nullopt;
    if (facts_.cublas_version && gpu_.cublas_gemm(&args) == KW_OK) {
      return GemmPeer{"cublas", "cublasGemmEx",
                      [this](const kw_gemm_args& next) { Check(gpu_, gpu_.cublas_gemm(&next)); }};
    }
    if (!std::exchange(noted_, true)) {
      std::fprintf(stderr, "note: no peer: %s\n",
                   facts_.cublas_version ? gpu_.last_error() : "no libcublas.so.13 or .12 loads");
    }
    return std::nullopt;
  }

 private:
  const GpuServices& gpu_;
  GpuFacts facts_;
  mutable bool noted_ = false;
};

}  // namespace

std::unique_ptr<Backend> OpenCudaBackend() {
  const SiblingLibrary kernels("libkernelworks_cuda.so"), services("libkernelworks_cuda_bench.so");
#define KW_FIND(library, function) library.Get<decltype(function)>(#function)
  const Api api{KW_FIND(kernels, kw_last_error), KW_FIND(kernels, kw_kernel_name),
                KW_FIND(kernels, kw_gemm),       KW_FIND(kernels, kw_gemm_choose),
                KW_FIND(kernels, kw_attention),  KW_FIND(kernels, kw_attention_choose)};
  return std::make_unique<CudaBackend>(api, *KW_FIND(services, kw_gpu_services)());
#undef KW_FIND
}

}  // namespace kw::bench
