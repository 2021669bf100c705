#ifndef KERNELS_OPS_GEMM_PRODUCT_H_
#define KERNELS_OPS_GEMM_PRODUCT_H_

#include "kernels/kernelworks.h"

namespace kw {

// C = alpha * A * B + beta * C. A is m x k, and B is k x n.
struct Product {
  int64_t m, n, k;
  float alpha, beta;
  kw_matrix a, b, c;
};

}  // namespace kw

#endif  // KERNELS_OPS_GEMM_PRODUCT_H_
