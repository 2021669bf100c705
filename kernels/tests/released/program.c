/* A program written against the header of the first release, which lies beside it, unchanged. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "kernels/tests/released/kernelworks.h"

#define EXPECT(condition) \
  if (!(condition)) return fprintf(stderr, "failed: %s (%s)\n", #condition, kw_last_error()), 1

static int gemm(void) {
  float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, c[] = {1, 1, 1, 1};
  kw_gemm_args args = {2, 2, 2, 2, 10, {a, KW_FP32, 2, 1}, {b, KW_FP32, 1, 2}, {c, KW_FP32, 2, 1}};
  kw_options options = {NULL, 2, NULL};
  EXPECT(kw_gemm_choose(&args, NULL, &options.kernel) == KW_OK);
  EXPECT(kw_gemm(&args, &options) == KW_OK);
  EXPECT(c[0] == 44 && c[1] == 56 && c[2] == 88 && c[3] == 116);

  size_t index = 0;
  while (kw_kernel_name(KW_GEMM, index) && strcmp(kw_kernel_name(KW_GEMM, index), options.kernel))
    ++index;
  EXPECT(kw_kernel_name(KW_GEMM, index));
  args.m = -1;
  EXPECT(kw_gemm(&args, NULL) == KW_INVALID_ARGUMENT && kw_last_error()[0] == 'm');
  return 0;
}

/* With zero scores, a query's result is the mean of the numbers of the keys that it sees. */
static int attention(void) {
  enum { kQueries = 40, kKeys = 70 };
  float zeros[kKeys] = {0}, v[kKeys], out[2][kQueries], lse[2][kQueries];
  for (int key = 0; key < kKeys; ++key) v[key] = key;
  const uint16_t none = KW_SABI_PADDING;
  const uint16_t sabi[2][2][3] = {{{0, 1, 2}, {2, none, none}},
                                  {{1, none, none}, {none, none, none}}};
  const kw_attention_args args = {1,
                                  2,
                                  1,
                                  kQueries,
                                  kKeys,
                                  1,
                                  KW_FP32,
                                  1,
                                  KW_CAUSAL_BOTTOM_RIGHT,
                                  32,
                                  32,
                                  &sabi[0][0][0],
                                  {zeros, 0, 0, 1},
                                  {zeros, 0, 0, 1},
                                  {v, 0, 0, 1},
                                  {out, 0, kQueries, 1},
                                  &lse[0][0]};
  const char* kernel;
  EXPECT(kw_attention_choose(&args, NULL, &kernel) == KW_OK && kw_kernel_name(KW_ATTENTION, 0));
  EXPECT(kw_attention(&args, NULL) == KW_OK);
  EXPECT(fabs(out[0][0] - 15) < 1e-4 && fabs(lse[0][0] - log(31)) < 1e-4);
  EXPECT(fabs(out[0][39] - 66.5) < 1e-4 && fabs(out[1][4] - 33) < 1e-4);
  EXPECT(out[1][39] == 0 && lse[1][39] == -INFINITY);
  return 0;
}

int main(void) { return gemm() || attention(); }
