// cuBLAS, as the peer of our GEMMs.
#include <dlfcn.h>
#include <library_types.h>

#include <algorithm>
#include <climits>

#include "kernels/cuda/kernel.h"
#include "kernels/ops/gemm/op.h"

namespace kw::cuda {
namespace {

// Found through the loader's path. The wheels have no header for it, so its ABI is spelt out here.
struct Cublas {
  static constexpr int kComputeInFp32 = 68, kDefaultAlgorithm = -1, kReduceInFp32 = 16;

  static const Cublas& Get() {
    static const Cublas cublas;
    return cublas;
  }

  Cublas() {
    void* library = dlopen("libcublas.so.13", RTLD_NOW | RTLD_LOCAL);
    if (!library) library = dlopen("libcublas.so.12", RTLD_NOW | RTLD_LOCAL);
    if (!library) return;
    const auto find = [&](auto& function, const char* name) {
      return function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, name));
    };
    int (*create)(void**), (*set_math_mode)(void*, int), (*get_version)(void*, int*),
        (*set_stream)(void*, cudaStream_t);
    if (find(create, "cublasCreate_v2") && find(set_math_mode, "cublasSetMathMode") &&
        find(get_version, "cublasGetVersion_v2") && find(gemm, "cublasGemmEx") &&
        find(set_stream, "cublasSetStream_v2") && create(&handle) == 0 &&
        set_stream(handle, ServiceStream()) == 0 && set_math_mode(handle, kReduceInFp32) == 0) {
      get_version(handle, &version);
    }
  }

  void* handle = nullptr;
  int version = 0;  // 0: there is none.
  int (*gemm)(void*, int, int, int, int, int, const void*, const void*, cudaDataType, int,
              const void*, cudaDataType, int, const void*, void*, cudaDataType, int, int,
              int) = nullptr;
};

struct Operand {
  Operand(const kw_matrix& matrix, int64_t rows, int64_t columns)
      : transposed(matrix.row_stride != 1 || matrix.column_stride < rows),
        stride(transposed ? Max(matrix.row_stride, columns) : matrix.column_stride) {}
  int transposed, stride;
};

cudaDataType TypeOf(const kw_matrix& matrix) {
  struct {
    cudaDataType operator()(float*) const { return CUDA_R_32F; }
    cudaDataType operator()(Float16*) const { return CUDA_R_16F; }
    cudaDataType operator()(BFloat16*) const { return CUDA_R_16BF; }
  } type_of;
  return WithFloat(matrix.dtype, nullptr, type_of);
}

void Multiply(const Gemm::Args& args) {
  Require(args.count == 1 && args.m && args.n && args.k, "only one whole product is timed");
  const Cublas& cublas = Cublas::Get();
  if (!cublas.version) throw Error(KW_UNAVAILABLE, "no libcublas.so.13 or .12 loads");
  Require(std::max({args.m, args.n, args.k}) <= INT_MAX, "a size is too large for cuBLAS");
  // cuBLAS writes columns of C. One with contiguous rows is computed as C^T = B^T A^T.
  const Product g = args.c.column_stride == 1 ? Transposed(args) : Product(args);
  const Operand a(g.a, g.m, g.k), b(g.b, g.k, g.n);
  const int status = cublas.gemm(cublas.handle, a.transposed, b.transposed, g.m, g.n, g.k, &g.alpha,
                                 g.a.data, TypeOf(g.a), a.stride, g.b.data, TypeOf(g.b), b.stride,
                                 &g.beta, g.c.data, TypeOf(g.c), Max(g.c.column_stride, g.m),
                                 Cublas::kComputeInFp32, Cublas::kDefaultAlgorithm);
  if (status) throw Error(KW_RUNTIME_ERROR, Join("cublasGemmEx gave status ", status));
}

kw_status Run(const void* given) {
  return Guarded([&] { Multiply(Gemm::Validated(given)); });
}

void Describe(FactSink sink) {
  if (const int version = Cublas::Get().version) sink.Number("cublas", version);
}

const Peer kCublas = {KW_GEMM, "cublas", "cublasGemmEx",
                      Run,     Describe, std::exchange(newest_peer, &kCublas)};

}  // namespace
}  // namespace kw::cuda
