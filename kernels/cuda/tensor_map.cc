#include "kernels/cuda/tensor_map.h"

#include "kernels/cuda/device.h"
#include "kernels/runtime/error.h"

namespace kw::cuda {
namespace {

// Linking with the driver would keep the library from loading where there is none.
template <class Function>
Function* FromTheDriver(const char* name) {
  void* function = nullptr;
  Check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr),
        "looking into the driver");
  if (!function) throw Error(KW_UNAVAILABLE, Join("the NVIDIA driver has no ", name));
  return reinterpret_cast<Function*>(function);
}

// The runtime gives a thread its context only when a call of its own needs one.
void RequireContext() {
  static const auto current = FromTheDriver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  current(&context);
  if (!context) Check(cudaSetDevice(CurrentDevice().ordinal), "giving this thread a context");
}

}  // namespace

CUresult EncodeTensorMap(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data,
                         const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                         const cuuint32_t* steps, CUtensorMapInterleave interleave,
                         CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                         CUtensorMapFloatOOBfill fill) {
  static const auto encode = FromTheDriver<decltype(EncodeTensorMap)>("cuTensorMapEncodeTiled");
  RequireContext();
  if (const CUresult result = encode(map, type, rank, data, sizes, strides, box, steps, interleave,
                                     swizzle, promotion, fill)) {
    throw Error(KW_RUNTIME_ERROR,
                Join("CUDA failed while making a tensor map: driver error ", int{result}));
  }
  return CUDA_SUCCESS;
}

TensorMap MapOfPanels(const kw_tensor& tensor, kw_dtype dtype, std::array<int64_t, 4> sizes,
                      int rows) {
  const int64_t given[] = {tensor.row_stride, tensor.head_stride, tensor.batch_stride};
  cuuint64_t extents[4] = {cuuint64_t(sizes[0])}, strides[3];
  for (int axis = 1; axis < 4; ++axis) {
    extents[axis] = sizes[axis];
    // The driver judges even a stride that is never taken.
    strides[axis - 1] = 2 * (sizes[axis] == 1 ? sizes[0] : given[axis - 1]);
  }
  const cuuint32_t box[] = {kPanelWidth, cuuint32_t(rows), 1, 1}, steps[] = {1, 1, 1, 1};
  alignas(CUtensorMap) TensorMap map;
  EncodeTensorMap(
      reinterpret_cast<CUtensorMap*>(&map),
      dtype == KW_BF16 ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 4,
      tensor.data, extents, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
      CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

}  // namespace kw::cuda
