#pragma once

#include "kernels/kernelworks.h"

namespace kw {

// C = alpha * A * B + beta * C. A is m x k, and B is k x n.
struct Product {
  int64_t m, n, k;
  float alpha, beta;
  kw_matrix a, b, c;
};

}  // namespace kw
