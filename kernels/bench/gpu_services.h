// What the benchmarks need of a GPU. It is loaded at run time, so that they build without CUDA.
// All of it works on the default stream. Private: both sides come from one build.
#ifndef KERNELS_BENCH_GPU_SERVICES_H_
#define KERNELS_BENCH_GPU_SERVICES_H_

#include "kernels/kernelworks.h"

namespace kw::bench {

struct GpuFacts {
  char name[256];
  int capability, multiprocessors, l2_cache_bytes, driver_version;
  int cublas_version;  // 0 when there is no cuBLAS.
};

struct GpuServices {
  const char* (*last_error)();
  kw_status (*describe)(GpuFacts* facts);
  kw_status (*allocate)(size_t bytes, void** memory);
  void (*release)(void* memory);
  kw_status (*copy)(void* to, const void* from, size_t bytes);
  kw_status (*start_clock)();
  // Waits for the work that was queued since start_clock.
  kw_status (*stop_clock)(double* microseconds);
  kw_status (*cublas_gemm)(const kw_gemm_args* args);
};

}  // namespace kw::bench

extern "C" KW_API const kw::bench::GpuServices* kw_gpu_services();

#endif  // KERNELS_BENCH_GPU_SERVICES_H_
