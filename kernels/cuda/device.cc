#include "kernels/cuda/device.h"

#include <map>
#include <mutex>

#include "kernels/runtime/error.h"

namespace kw::cuda {
namespace {

int Attribute(cudaDeviceAttr attribute, int ordinal) {
  int value;
  Check(cudaDeviceGetAttribute(&value, attribute, ordinal), "describing the GPU");
  return value;
}

// A pool of our own that keeps its memory: the default one gives it back at each synchronisation.
cudaMemPool_t PoolOf(int ordinal) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, cudaMemPool_t>;
  const std::lock_guard lock(mutex);
  if (const auto found = pools.find(ordinal); found != pools.end()) return found->second;

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  uint64_t keep = UINT64_MAX;
  cudaMemPool_t pool;
  // The first call may come while a graph is being captured.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  cudaError_t error = cudaMemPoolCreate(&pool, &properties);
  if (!error) error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep);
  cudaThreadExchangeStreamCaptureMode(&mode);
  Check(error, "making a memory pool");
  return pools[ordinal] = pool;
}

std::string WhyNoGpu(cudaError_t error) {
  if (error != cudaErrorInsufficientDriver) return cudaGetErrorString(error);
  int version = 0;
  cudaDriverGetVersion(&version);
  return Join("CUDA 13 needs NVIDIA driver 580 or later, and ",
              version ? Join("this one is for CUDA ", version / 1000, ".", version % 1000 / 10)
                      : "none is installed");
}

}  // namespace

void Check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // Or CUTLASS would take it for a failure of its next launch.
  throw Error(error == cudaErrorMemoryAllocation ? KW_OUT_OF_MEMORY : KW_RUNTIME_ERROR,
              Join("CUDA failed while ", action, ": ", cudaGetErrorString(error)));
}

Device CurrentDevice() {
  int ordinal;
  if (const cudaError_t error = cudaGetDevice(&ordinal)) {
    cudaGetLastError();
    throw Error(KW_UNAVAILABLE, "no usable GPU: " + WhyNoGpu(error));
  }
  thread_local Device latest{-1, 0, 0, 0, 0};
  if (latest.ordinal != ordinal) {
    latest = {ordinal,
              10 * Attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
                  Attribute(cudaDevAttrComputeCapabilityMinor, ordinal),
              Attribute(cudaDevAttrMultiProcessorCount, ordinal),
              Attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal),
              Attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, ordinal)};
  }
  return latest;
}

const char* WhyTooLittleSharedMemory(int bytes) {
  return bytes > CurrentDevice().shared_bytes ? "this GPU has too little shared memory" : nullptr;
}

int BlocksThatFit(int shared_bytes) {
  constexpr int kReservedByTheDriver = 1024;
  return CurrentDevice().shared_bytes_per_multiprocessor / (shared_bytes + kReservedByTheDriver);
}

bool IsCapturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status;
  Check(cudaStreamIsCapturing(stream, &status), "examining the stream");
  return status != cudaStreamCaptureStatusNone;
}

cudaStream_t ServiceStream() {
  static const cudaStream_t stream = [] {
    cudaStream_t made;
    Check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "making a stream");
    return made;
  }();
  return stream;
}

void RequireOnDevice(const char* name, const void* pointer, const kw_launch& launch) {
  cudaPointerAttributes attributes;
  Check(cudaPointerGetAttributes(&attributes, pointer), "examining a pointer");
  // Memory that a graph allocates is unknown until that graph has run.
  const auto stream = static_cast<cudaStream_t>(launch.stream);
  Require(attributes.type != cudaMemoryTypeUnregistered || IsCapturing(stream), name,
          ": the pointer is to host memory, and this library takes device pointers");
  const int current = CurrentDevice().ordinal;
  Require(attributes.type != cudaMemoryTypeDevice || attributes.device == current, name,
          ": it is on GPU ", attributes.device, ", and the current device is GPU ", current);
}

Workspace::Workspace(size_t bytes, const kw_launch& launch)
    : data_(launch.workspace),
      owned_(bytes && !data_),
      stream_(static_cast<cudaStream_t>(launch.stream)) {
  if (!owned_) {
    if (bytes) RequireOnDevice("workspace", data_, launch);
    return;
  }
  Check(cudaMallocFromPoolAsync(&data_, bytes, PoolOf(CurrentDevice().ordinal), stream_),
        "allocating scratch memory");
}

}  // namespace kw::cuda
