// The CUDA runtime, with failures as kw::Error.
#ifndef KERNELS_CUDA_DEVICE_H_
#define KERNELS_CUDA_DEVICE_H_

#include <cuda_runtime_api.h>

#include "kernels/cuda/instances.h"

namespace kw::cuda {

void Check(cudaError_t error, const char* action);

struct Device {
  int ordinal;
  int capability;  // 90 for 9.0.
  int multiprocessors;
  int shared_bytes;  // The most that one block may have.
};

// The calling thread's device. Throws KW_UNAVAILABLE when there is no driver or no GPU.
Device CurrentDevice();

// Why `device` cannot run such a kernel, or null if it can.
const char* WhyUnusable(const Device& device, Architecture architecture, int shared_bytes);

// A kernel that followed a host pointer would leave the whole process's context unusable.
void RequireOnDevice(const char* name, const void* pointer);

template <class Params>
void Launch(const Entry<Params>& entry, int64_t blocks, Params params, cudaStream_t stream) {
  Check(cudaFuncSetAttribute(entry.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             entry.shared_bytes),
        "reserving shared memory");
  void* arguments[] = {&params};
  Check(cudaLaunchKernel(entry.function, dim3(blocks), dim3(entry.threads), arguments,
                         entry.shared_bytes, stream),
        "launching a kernel");
}

// Device memory for the work that is queued on `stream` while this object lives.
class Scratch {
 public:
  Scratch(size_t bytes, cudaStream_t stream);
  Scratch(const Scratch&) = delete;
  ~Scratch() { cudaFreeAsync(data_, stream_); }

  void* data() const { return data_; }

 private:
  void* data_;
  cudaStream_t stream_;
};

class Event {
 public:
  explicit Event(unsigned flags) {
    Check(cudaEventCreateWithFlags(&event_, flags), "making an event");
  }
  Event(const Event&) = delete;
  ~Event() { cudaEventDestroy(event_); }

  cudaEvent_t get() const { return event_; }
  void Record(cudaStream_t stream) { Check(cudaEventRecord(event_, stream), "recording an event"); }
  void Wait() const { Check(cudaEventSynchronize(event_), "waiting for the GPU"); }

 private:
  cudaEvent_t event_;
};

}  // namespace kw::cuda

#endif  // KERNELS_CUDA_DEVICE_H_
