/* The C ABI of the Kernelworks kernel libraries. The CPU and CUDA libraries each export all of it.
 * Every function may be called from any thread. See docs/kernels.md. */
#ifndef KERNELS_KERNELWORKS_H_
#define KERNELS_KERNELWORKS_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KW_API __attribute__((visibility("default")))

typedef int32_t kw_status;
enum {
  KW_OK = 0,
  KW_INVALID_ARGUMENT = 1,
  KW_UNSUPPORTED =
      2, /* The arguments are valid, but no kernel (or not the named one) takes them. */
  KW_OUT_OF_MEMORY = 3,
  KW_UNAVAILABLE = 4, /* No driver or no device. */
  KW_RUNTIME_ERROR = 5
};

/* Why this thread's latest call failed. Valid until its next call. */
KW_API const char* kw_last_error(void);

typedef int32_t kw_dtype;
enum { KW_FP32 = 0, KW_FP16 = 1, KW_BF16 = 2 };

/* A null pointer, or all zeros, means the defaults. */
typedef struct {
  const char* kernel; /* A kernel's name. Null: the library chooses. */
  int32_t threads;    /* CPU. 0: KERNELWORKS_NUM_THREADS, else every core the process may use. */
  void* stream;       /* CUDA: a cudaStream_t. */
} kw_options;

/* Element (i, j) is data[i * row_stride + j * column_stride]. */
typedef struct {
  void* data;
  kw_dtype dtype;
  int64_t row_stride;
  int64_t column_stride;
} kw_matrix;

/* C = alpha * A * B + beta * C, accumulated in fp32. A is m x k and B is k x n. With beta = 0, C is
 * not read; with alpha = 0, A and B are not. C must not share elements with A or B. */
typedef struct {
  int64_t m, n, k;
  float alpha, beta;
  kw_matrix a, b, c;
} kw_gemm_args;

KW_API kw_status kw_gemm(const kw_gemm_args* args, const kw_options* options);

/* Sets *kernel to the name of the kernel that kw_gemm would run. */
KW_API kw_status kw_gemm_choose(const kw_gemm_args* args, const kw_options* options,
                                const char** kernel);

/* A [batch, heads, sequence, head_size] tensor whose last axis is contiguous. */
typedef struct {
  void* data;
  int64_t batch_stride, head_stride, row_stride;
} kw_tensor;

typedef int32_t kw_causal;
enum {
  KW_CAUSAL_NONE = 0,
  KW_CAUSAL_TOP_LEFT = 1,    /* Query i sees keys 0 to i. */
  KW_CAUSAL_BOTTOM_RIGHT = 2 /* Query i sees keys 0 to i + s_kv - s_q. */
};

#define KW_SABI_PADDING 0xFFFF

/* out = softmax(scale * q * k^T, over the kept keys) * v. A query with no key gets 0, and -inf. */
typedef struct {
  int64_t batch, heads;
  int64_t kv_heads; /* Divides heads. 0: as many as heads. */
  int64_t s_q, s_kv, head_size;
  kw_dtype dtype;
  float scale;
  kw_causal causal;
  int32_t block_q, block_kv; /* From 32 to 1024. Ignored without sabi. */
  /* [batch, heads, ceil(s_q / block_q), ceil(s_kv / block_kv)]. A row lists the key blocks that its
   * query block sees, ascending, then KW_SABI_PADDING. Null: dense. */
  const uint16_t* sabi;
  kw_tensor q, k, v, out;
  float* lse; /* Null, or [batch, heads, s_q]: the log of each softmax's denominator. */
} kw_attention_args;

KW_API kw_status kw_attention(const kw_attention_args* args, const kw_options* options);

KW_API kw_status kw_attention_choose(const kw_attention_args* args, const kw_options* options,
                                     const char** kernel);

typedef int32_t kw_operation;
enum { KW_GEMM = 0, KW_ATTENTION = 1 };

/* The name of an operation's kernel number `index`, or null past the last. The list includes
 * kernels that this machine cannot run; naming one of those gives KW_UNSUPPORTED. */
KW_API const char* kw_kernel_name(kw_operation operation, size_t index);

#ifdef __cplusplus
}
#endif

#endif /* KERNELS_KERNELWORKS_H_ */
