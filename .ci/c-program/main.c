#include <stdio.h>

#include "kernels/kernelworks.h"

int main(void) {
  float a[] = {1, 2}, b[] = {3, 4}, c = 0;
  kw_matmul_args args = {.size = sizeof args, .m = 1, .n = 1, .k = 2, .alpha = 1};
  args.a = (kw_matrix){a, KW_FP32, 2, 1};
  args.b = (kw_matrix){b, KW_FP32, 1, 1};
  args.c = (kw_matrix){&c, KW_FP32, 1, 1};
  if (kw_run(KW_GEMM, &args, NULL) != KW_OK) fprintf(stderr, "%s\n", kw_last_error());
  return c != 11;
}
