// As much of the CUDA runtime and driver as this project calls, so that its host code runs
// unchanged too. Work is done when it is queued. KW_EMULATED_CAPABILITY picks the GPU, as in 86;
// the default is 90. KW_EMULATED_DRIVER gives the driver's CUDA version, as in 12080.
// KW_EMULATED_BROKEN_MAPS makes every tensor map fail.
#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "kernels/cuda/emulator/block.h"
#include "kernels/cuda/emulator/driver.h"

struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

using namespace kw::cuda::emulator;

namespace {

std::map<const char*, size_t, std::greater<>> allocations;
std::map<const void*, size_t> shared_bytes_allowed;
bool capturing = false;
size_t allocations_captured = 0;
// As on a GPU, a new thread has none, and asking which device is current does not give it one.
thread_local bool has_context = false;

int Capability() { return Setting("KW_EMULATED_CAPABILITY", 90); }
int DriverVersion() { return Setting("KW_EMULATED_DRIVER", CUDART_VERSION); }
int Multiprocessors() { return Capability() == 90 ? 132 : Capability() == 80 ? 108 : 58; }
int SharedBytes() { return (Capability() == 90 ? 227 : Capability() == 80 ? 163 : 99) << 10; }

cudaError_t NotWhileCapturing() {
  return capturing ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

template <class Value>
cudaError_t Give(Value* to, std::common_type_t<Value> value) {
  *to = value;
  return cudaSuccess;
}

cudaError_t Allocate(void** memory, size_t bytes) {
  if (posix_memalign(memory, 256, bytes)) return cudaErrorMemoryAllocation;
  std::memset(*memory, 0xFF, bytes);
  allocations[static_cast<char*>(*memory)] = bytes;
  return cudaSuccess;
}

CUresult GetContext(CUcontext* context) {
  *context = has_context ? reinterpret_cast<CUcontext>(&has_context) : nullptr;
  return CUDA_SUCCESS;
}

// With the limits that cuda.h states.
CUresult Encode(CUtensorMap* map, CUtensorMapDataType, cuuint32_t rank, void* data,
                const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
  if (!has_context) return CUDA_ERROR_INVALID_CONTEXT;
  const uint32_t widest = swizzle ? 16 << swizzle : 512;
  bool valid = uintptr_t(map) % 64 == 0 && uintptr_t(data) % 16 == 0 && rank >= 1 && rank <= 5 &&
               box[0] % 8 == 0 && 2 * box[0] <= widest && !interleave && !fill &&
               !Setting("KW_EMULATED_BROKEN_MAPS", 0);
  Boxes boxes = {static_cast<const char*>(data), rank, {}, {}, {2}, swizzle};
  for (uint32_t axis = 0; valid && axis < rank; ++axis) {
    valid = sizes[axis] >= 1 && sizes[axis] >> 32 == 0 && box[axis] >= 1 && box[axis] <= 256 &&
            steps[axis] == 1 &&
            (!axis || (strides[axis - 1] % 16 == 0 && !(strides[axis - 1] >> 40)));
    boxes.sizes[axis] = sizes[axis];
    boxes.box[axis] = box[axis];
    if (axis) boxes.strides[axis] = strides[axis - 1];
  }
  if (!valid) return CUDA_ERROR_INVALID_VALUE;
  static_assert(sizeof boxes <= sizeof *map);
  std::memcpy(map, &boxes, sizeof boxes);
  return CUDA_SUCCESS;
}

}  // namespace

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "the emulated runtime refuses this call"; }
cudaError_t cudaGetDevice(int* device) {
  return DriverVersion() < CUDART_VERSION ? cudaErrorInsufficientDriver : Give(device, 0);
}
cudaError_t cudaSetDevice(int device) {
  return device ? cudaErrorInvalidDevice : Give(&has_context, true);
}
cudaError_t cudaDriverGetVersion(int* version) { return Give(version, DriverVersion()); }
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  *function = !std::strcmp(name, "cuCtxGetCurrent")          ? reinterpret_cast<void*>(GetContext)
              : !std::strcmp(name, "cuTensorMapEncodeTiled") ? reinterpret_cast<void*>(Encode)
                                                             : nullptr;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  std::strcpy(properties->name, "host emulator");
  properties->l2CacheSize = 1 << 20;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  const std::map<cudaDeviceAttr, int> known = {
      {cudaDevAttrComputeCapabilityMajor, Capability() / 10},
      {cudaDevAttrComputeCapabilityMinor, Capability() % 10},
      {cudaDevAttrMultiProcessorCount, Multiprocessors()},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, SharedBytes()},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, SharedBytes() + 1024}};
  return known.count(attribute) ? Give(value, known.at(attribute)) : cudaErrorInvalidValue;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return capturing ? NotWhileCapturing() : Allocate(memory, bytes);
}
cudaError_t cudaFree(void* memory) {
  if (memory && !allocations.erase(static_cast<char*>(memory))) {
    std::fputs("emulator: cudaFree of host memory\n", stderr);
    std::abort();
  }
  std::free(memory);
  return cudaSuccess;
}
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  return cudaMalloc(memory, bytes);
}
cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  return Give(pool, nullptr);
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t, cudaStream_t) {
  allocations_captured += capturing;
  return Allocate(memory, bytes);
}
cudaError_t cudaFreeAsync(void* memory, cudaStream_t) { return cudaFree(memory); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const char* const address = static_cast<const char*>(pointer);
  const auto below = allocations.lower_bound(address);
  const bool inside = below != allocations.end() && address < below->first + below->second;
  *attributes = {};
  // As if the graph that is being captured had allocated it.
  attributes->type = inside && !capturing ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  if (bytes) std::memcpy(to, from, bytes);
  return NotWhileCapturing();
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return Give(stream, nullptr);
}
cudaError_t cudaStreamSynchronize(cudaStream_t) { return NotWhileCapturing(); }
cudaError_t cudaDeviceSynchronize() { return NotWhileCapturing(); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return Give(event, new CUevent_st);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return Give(&event->time, std::chrono::steady_clock::now());
}
cudaError_t cudaEventSynchronize(cudaEvent_t) { return NotWhileCapturing(); }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return Give(milliseconds,
              std::chrono::duration<float, std::milli>(end->time - start->time).count());
}

// A capture only forbids what it forbids on a GPU: the work has been done before the graph runs.
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  allocations_captured = 0;
  return Give(&capturing, true);
}
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t*) { return Give(&capturing, false); }
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return Give(status, capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
}
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return cudaSuccess; }
// Of a graph's nodes, it knows only the allocations.
cudaError_t cudaGraphGetNodes(cudaGraph_t, cudaGraphNode_t*, size_t* count) {
  return Give(count, allocations_captured);
}
cudaError_t cudaGraphNodeGetType(cudaGraphNode_t, cudaGraphNodeType* type) {
  return Give(type, cudaGraphNodeTypeMemAlloc);
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t*, cudaGraph_t, unsigned long long) {
  return cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) { return cudaSuccess; }
cudaError_t cudaGraphDestroy(cudaGraph_t) { return cudaSuccess; }

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) return cudaSuccess;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value > SharedBytes()) {
    return cudaErrorInvalidValue;
  }
  return Give(&shared_bytes_allowed[function], value);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t) {
  if (grid.x == 0 || block.x > 1024 || block.x % 32) return cudaErrorInvalidConfiguration;
  if (shared_bytes > 48 << 10 && shared_bytes > shared_bytes_allowed[function]) {
    return cudaErrorInvalidValue;
  }
  if (machine_code.count(function)) return cudaSuccess;
  // Under KW_PARAMETER a kernel takes a reference to its one argument.
  const auto kernel = reinterpret_cast<void (*)(const void*)>(const_cast<void*>(function));
  RunGrid(grid.x, block.x, shared_bytes, [&] { kernel(arguments[0]); });
  return cudaSuccess;
}
