// Fits any product to an instance. An operand whose layout, strides, alignment or size the instance
// cannot take is copied to the workspace, padded with zeros.
#ifndef KERNELS_OPS_GEMM_CUDA_STAGING_H_
#define KERNELS_OPS_GEMM_CUDA_STAGING_H_

#include "kernels/cuda/device.h"
#include "kernels/ops/gemm/cuda/instance.h"
#include "kernels/ops/gemm/op.h"

namespace kw::cuda {

// CUTLASS counts in 32 bits.
constexpr int64_t kMaxGemmSize = int64_t{1} << 30;

// A product, and what a linear layer does after it.
struct Layer : Product {
  kw_vector bias = {};
  kw_activation activation = KW_IDENTITY;
};

class Staging {
 public:
  // As given, or as C^T = B^T A^T if that copies less. No size may exceed kMaxGemmSize.
  static Staging For(const Layer& layer, const GemmInstance& instance);

  // Of the product that the instance is given.
  int64_t m() const { return c_.rows; }
  int64_t n() const { return c_.columns; }
  int64_t k() const { return a_.columns; }
  size_t bytes() const { return a_.bytes + b_.bytes + c_.bytes + bias_.bytes; }

  // Queue the copies to `workspace` and back. The instance runs between them.
  GemmParams CopyIn(char* workspace, cudaStream_t stream) const;
  void CopyOut(char* workspace, cudaStream_t stream) const;

 private:
  struct Operand {
    Operand() = default;
    Operand(const kw_matrix& matrix, int64_t rows, int64_t columns, int64_t padded_rows,
            int64_t padded_columns, Layout layout, int alignment);
    // Where the instance finds it.
    kw_matrix In(char* place) const;

    kw_matrix given{};
    int64_t given_rows = 0, given_columns = 0, rows = 0, columns = 0;
    Layout layout = Layout::kRow;
    size_t bytes = 0;  // 0: it is used where it is.
  };

  Staging(const Layer& layer, const GemmInstance& instance);

  Layer layer_;
  Operand a_, b_, c_, bias_;
};

}  // namespace kw::cuda

#endif  // KERNELS_OPS_GEMM_CUDA_STAGING_H_
