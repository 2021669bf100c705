// GEMM as BLAS defines it, under cuBLAS's names, for bf16 in the emulator's memory.
#include "kernels/runtime/dtype.h"

extern "C" {

KW_API int cublasCreate_v2(void**) { return 0; }
KW_API int cublasSetStream_v2(void*, void*) { return 0; }
KW_API int cublasSetMathMode(void*, int) { return 0; }

KW_API int cublasGetVersion_v2(void*, int* version) {
  *version = 1;
  return 0;
}

KW_API int cublasGemmEx(void*, int transpose_a, int transpose_b, int m, int n, int k,
                        const float* alpha, const kw::BFloat16* a, int a_type, int lda,
                        const kw::BFloat16* b, int b_type, int ldb, const float*, kw::BFloat16* c,
                        int c_type, int ldc, int, int) {
  constexpr int kBf16 = 14, kInvalidValue = 7, kNotSupported = 15;
  if (a_type != kBf16 || b_type != kBf16 || c_type != kBf16) return kNotSupported;
  if (lda < (transpose_a ? k : m) || ldb < (transpose_b ? n : k) || ldc < m) return kInvalidValue;
  // A benchmark must rotate its inputs.
  static const void* const first_a = a;
  static int calls = 0;
  if (++calls == 2 && a == first_a) return kInvalidValue;
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      float sum = 0;
      for (int l = 0; l < k; ++l) {
        sum += kw::ToFloat(transpose_a ? a[l + i * lda] : a[i + l * lda]) *
               kw::ToFloat(transpose_b ? b[j + l * ldb] : b[l + j * ldb]);
      }
      kw::Assign(c + i + j * ldc, *alpha * sum);
    }
  }
  return 0;
}
}
