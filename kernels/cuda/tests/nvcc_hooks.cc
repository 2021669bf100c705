// What nvcc's host code calls of the CUDA runtime. With these, CUTLASS's own checks, tensor maps
// and launches run with no GPU. The kernels themselves do nothing.
#include <cuda_runtime_api.h>

#include "kernels/cuda/emulator/driver.h"

namespace {

thread_local cudaLaunchConfig_t pushed;

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void**, const char* function) {
  kw::cuda::emulator::machine_code.insert(function);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed = {grid, block, shared, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  *grid = pushed.gridDim, *block = pushed.blockDim;
  *shared = pushed.dynamicSmemBytes, *stream = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* how, const void* kernel,
                                void** arguments) {
  return cudaLaunchKernel(kernel, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes,
                          how->stream);
}

}  // extern "C"
