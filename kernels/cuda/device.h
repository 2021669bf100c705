// The CUDA runtime, with failures as kw::Error.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/entry.h"

namespace kw::cuda {

void Check(cudaError_t error, const char* action);

struct Device {
  int ordinal;
  int capability;  // 90 for 9.0.
  int multiprocessors;
  int shared_bytes;  // The most that one block may have.
  int shared_bytes_per_multiprocessor;
};

// The calling thread's device. Throws KW_UNAVAILABLE when there is no driver or no GPU.
Device CurrentDevice();

// Why the current device cannot give a block so much shared memory, or null if it can.
const char* WhyTooLittleSharedMemory(int bytes);

// How many blocks with so much shared memory a multiprocessor of the current device has room for.
int BlocksThatFit(int shared_bytes);

bool IsCapturing(cudaStream_t stream);

// The stream of the benchmarks and the tests. It does not synchronise with the default stream, so
// work that strays there comes out of order.
cudaStream_t ServiceStream();

// A kernel that followed a host pointer would leave the whole process's context unusable.
void RequireOnDevice(const char* name, const void* pointer, const kw_launch& launch);

template <class Params>
void Launch(const Entry<Params>& entry, int64_t blocks, const Params& params, cudaStream_t stream) {
  Check(cudaFuncSetAttribute(entry.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             entry.shared_bytes),
        "reserving shared memory");
  void* arguments[] = {const_cast<Params*>(&params)};
  Check(cudaLaunchKernel(entry.function, dim3(blocks), dim3(entry.threads), arguments,
                         entry.shared_bytes, stream),
        "launching a kernel");
}

// The caller's workspace if it gave one, or else device memory for the work that is queued on the
// launch's stream while this object lives. In a graph, that memory is a node of its own.
class Workspace {
 public:
  Workspace(size_t bytes, const kw_launch& launch);
  Workspace(const Workspace&) = delete;
  ~Workspace() {
    if (owned_) cudaFreeAsync(data_, stream_);
  }

  void* data() const { return data_; }

 private:
  void* data_;
  const bool owned_;
  const cudaStream_t stream_;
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
