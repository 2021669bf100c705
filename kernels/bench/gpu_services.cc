#include "kernels/bench/gpu_services.h"

#include <dlfcn.h>
#include <library_types.h>

#include <algorithm>
#include <climits>

#include "kernels/cuda/device.h"
#include "kernels/runtime/error.h"
#include "kernels/runtime/views.h"

namespace kw::bench {
namespace {

using cuda::Check;

// Found through the loader's path. The wheels have no header for it, so its ABI is spelt out here.
class Cublas {
 public:
  static const Cublas& Get() {
    static const Cublas cublas;
    return cublas;
  }

  int version() const { return version_; }

  // cuBLAS writes columns of C. One with contiguous rows is computed as C^T = B^T A^T.
  void Gemm(const kw_gemm_args& given) const {
    const kw_gemm_args g = given.c.column_stride == 1 ? Transposed(given) : given;
    Require(version_ && std::max({g.m, g.n, g.k}) <= INT_MAX,
            "cuBLAS is absent, or a size too large");
    const Operand a(g.a, g.m, g.k), b(g.b, g.k, g.n);
    const int status =
        gemm_(handle_, a.transposed, b.transposed, g.m, g.n, g.k, &g.alpha, g.a.data, TypeOf(g.a),
              a.stride, g.b.data, TypeOf(g.b), b.stride, &g.beta, g.c.data, TypeOf(g.c),
              std::max(g.c.column_stride, g.m), kComputeInFp32, kDefaultAlgorithm);
    if (status) throw Error(KW_RUNTIME_ERROR, Join("cublasGemmEx gave status ", status));
  }

 private:
  static constexpr int kComputeInFp32 = 68, kDefaultAlgorithm = -1, kReduceInFp32 = 16;

  struct Operand {
    Operand(const kw_matrix& matrix, int64_t rows, int64_t columns)
        : transposed(matrix.row_stride != 1 || matrix.column_stride < rows),
          stride(transposed ? std::max(matrix.row_stride, columns) : matrix.column_stride) {}
    int transposed, stride;
  };

  static cudaDataType TypeOf(const kw_matrix& matrix) {
    return matrix.dtype == KW_FP32   ? CUDA_R_32F
           : matrix.dtype == KW_FP16 ? CUDA_R_16F
                                     : CUDA_R_16BF;
  }

  Cublas() {
    void* library = nullptr;
    for (const char* file : {"libcublas.so.13", "libcublas.so.12"}) {
      if (!library) library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    }
    if (!library) return;
    const auto find = [&](auto& function, const char* name) {
      return function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, name));
    };
    int (*create)(void**), (*set_math_mode)(void*, int), (*get_version)(void*, int*);
    if (find(create, "cublasCreate_v2") && find(set_math_mode, "cublasSetMathMode") &&
        find(get_version, "cublasGetVersion_v2") && find(gemm_, "cublasGemmEx") &&
        create(&handle_) == 0 && set_math_mode(handle_, kReduceInFp32) == 0) {
      get_version(handle_, &version_);
    }
  }

  void* handle_ = nullptr;
  int version_ = 0;
  int (*gemm_)(void*, int, int, int, int, int, const void*, const void*, cudaDataType, int,
               const void*, cudaDataType, int, const void*, void*, cudaDataType, int, int,
               int) = nullptr;
};

struct Clock {
  static Clock& Get() {
    static Clock& clock = *new Clock;  // The runtime may be gone by the time statics are destroyed.
    return clock;
  }
  cuda::Event start{cudaEventDefault}, stop{cudaEventDefault};
};

kw_status Describe(GpuFacts* facts) {
  return Guarded([&] {
    const cuda::Device device = cuda::CurrentDevice();
    cudaDeviceProp properties;
    Check(cudaGetDeviceProperties(&properties, device.ordinal), "describing the GPU");
    *facts = {{}, device.capability,      device.multiprocessors, properties.l2CacheSize,
              0,  Cublas::Get().version()};
    std::copy_n(properties.name, sizeof facts->name - 1, facts->name);
    Check(cudaDriverGetVersion(&facts->driver_version), "describing the driver");
  });
}

kw_status StopClock(double* microseconds) {
  return Guarded([&] {
    Clock& clock = Clock::Get();
    clock.stop.Record(nullptr);
    clock.stop.Wait();
    float milliseconds;
    Check(cudaEventElapsedTime(&milliseconds, clock.start.get(), clock.stop.get()), "timing");
    *microseconds = 1e3 * milliseconds;
  });
}

constexpr GpuServices kServices = {
    []() -> const char* { return LastError(); },
    Describe,
    [](size_t bytes, void** memory) {
      return Guarded([&] { Check(cudaMalloc(memory, bytes), "allocating"); });
    },
    [](void* memory) { cudaFree(memory); },
    [](void* to, const void* from, size_t bytes) {
      return Guarded([&] { Check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying"); });
    },
    [] { return Guarded([] { Clock::Get().start.Record(nullptr); }); },
    StopClock,
    [](const kw_gemm_args* args) { return Guarded([&] { Cublas::Get().Gemm(*args); }); },
};

}  // namespace
}  // namespace kw::bench

const kw::bench::GpuServices* kw_gpu_services() { return &kw::bench::kServices; }
