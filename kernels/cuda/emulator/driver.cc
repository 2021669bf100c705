// The driver's functions that the library looks up, with the limits that cuda.h states for them.
// KW_EMULATED_BROKEN_MAPS makes every tensor map fail.
#include "kernels/cuda/emulator/driver.h"

#include <cuda_runtime_api.h>

#include <cstring>

#include "kernels/cuda/emulator/block.h"

namespace kw::cuda::emulator {

__attribute__((init_priority(101))) std::set<const void*> machine_code;

namespace {

// As on a GPU, a new thread has none, and asking which device is current does not give it one.
thread_local bool has_context = false;

CUresult GetContext(CUcontext* context) {
  *context = has_context ? reinterpret_cast<CUcontext>(&has_context) : nullptr;
  return CUDA_SUCCESS;
}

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
}  // namespace kw::cuda::emulator

cudaError_t cudaSetDevice(int device) {
  if (device) return cudaErrorInvalidDevice;
  kw::cuda::emulator::has_context = true;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  using namespace kw::cuda::emulator;
  *function = !std::strcmp(name, "cuCtxGetCurrent")          ? reinterpret_cast<void*>(GetContext)
              : !std::strcmp(name, "cuTensorMapEncodeTiled") ? reinterpret_cast<void*>(Encode)
                                                             : nullptr;
  return cudaSuccess;
}
