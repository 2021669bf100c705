/* The C ABI of the Kernelworks kernel libraries. Every back end's library exports all of it, and
 * every function may be called from any thread. See docs/kernels.md.
 *
 * The ABI grows without breaking. A struct that begins with `size` may gain fields at its end: set
 * `size` to its sizeof, and leave at zero what you do not use. */
#ifndef KERNELS_KERNELWORKS_H_
#define KERNELS_KERNELWORKS_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KW_API __attribute__((visibility("default")))

/* A library serves every header from version 2 to its own. */
#define KW_ABI_VERSION 3
KW_API int32_t kw_abi_version(void);

typedef int32_t kw_status;
enum {
  KW_OK = 0,
  KW_INVALID_ARGUMENT = 1,
  /* The arguments are valid, but no kernel (or not the named one) takes them. */
  KW_UNSUPPORTED = 2,
  KW_OUT_OF_MEMORY = 3,
  KW_UNAVAILABLE = 4, /* No driver or no device. */
  KW_RUNTIME_ERROR = 5
};

/* Why this thread's latest call failed. Valid until its next call. */
KW_API const char* kw_last_error(void);

typedef int32_t kw_dtype;
enum {
  KW_FP32 = 0,
  KW_FP16 = 1,
  KW_BF16 = 2,
  KW_INT8 = 3,
  KW_INT32 = 4,
  KW_INT64 = 5,
  KW_UINT16 = 6,
  KW_BOOL = 7, /* One byte. */
  /* Only of a packed weight that is quantised: codes of 4 or 8 bits, with a scale for each group.
   */
  KW_Q4 = 8,
  KW_Q8 = 9
};

enum {
  KW_MAX_THREADS = 1024,
  KW_MAX_STACK_AXES = 16,
  KW_MAX_INT8_DEPTH = 131071, /* One more product of -128 and -128 would overflow int32. */
  KW_MAX_HEAD_SIZE = 512,
  KW_MIN_BLOCK_SIDE = 32,
  KW_MAX_BLOCK_SIDE = 1024,
  KW_MIN_PAGE_SIZE = 16
};

/* ---- Running an operation ---- */

/* These have fixed numbers. kw_find_operation gives any other's. */
typedef int32_t kw_operation;
enum {
  KW_GEMM = 0,               /* kw_matmul_args */
  KW_ATTENTION = 1,          /* kw_attention_forward_args */
  KW_ATTENTION_BACKWARD = 2, /* kw_attention_backward_args */
  KW_SELECT_BLOCKS = 3,      /* kw_select_blocks_args */
  KW_LINEAR = 4,             /* kw_linear_args */
  KW_PACK_WEIGHT = 5,        /* kw_pack_weight_args */
  KW_GROUPED_MATMUL = 6      /* kw_grouped_matmul_args */
};

/* By its name in results and selections, such as "gemm". KW_UNSUPPORTED: the library lacks it. */
KW_API kw_status kw_find_operation(const char* name, kw_operation* operation);

/* The caller's own threads, for the CPU library to use in place of its pool. */
typedef struct {
  /* Calls work(job) on one or more threads at once, and returns when all those calls have. Only
   * `wanted` of them will find work. Null: the library's pool. */
  void (*run)(void* context, int32_t wanted, void (*work)(void* job), void* job);
  void* context;
  int64_t threads; /* The count to use when neither the call nor the environment gives one. */
} kw_thread_pool;

/* How to run. A null pointer means the defaults. */
typedef struct {
  size_t size;
  const char* kernel; /* A kernel's name. Null: the library chooses. */
  /* CPU. 0: KERNELWORKS_NUM_THREADS, else pool.threads, else the cores that the process may use. */
  int64_t threads;
  kw_thread_pool pool;
  void* stream; /* CUDA: a cudaStream_t. */
  /* Memory of the back end, aligned to 64 bytes, of the size that kw_plan_run gives for the same
   * arguments, kernel and threads. Null: the library brings its own. */
  void* workspace;
  size_t workspace_bytes;
  /* CUDA. Not 0: never wait for the GPU to check sabi and key_range. A bad range is then clamped to
   * the keys, and a row of sabi ends at its first bad entry. The CPU always checks. */
  int64_t no_wait;
} kw_launch;

typedef struct {
  size_t size;
  const char* kernel; /* The one that would run. */
  size_t workspace_bytes;
  size_t result_bytes; /* KW_PACK_WEIGHT: the size of `packed`. */
} kw_plan;

/* `args` points to the struct that is named beside the operation. Strides count elements. */
KW_API kw_status kw_run(kw_operation operation, const void* args, const kw_launch* launch);

/* Says what kw_run would do. It reads no tensor, though their pointers must be valid. */
KW_API kw_status kw_plan_run(kw_operation operation, const void* args, const kw_launch* launch,
                             kw_plan* plan);

/* The name of an operation's kernel number `index`, or null past the last. The list includes
 * kernels that this machine cannot run; naming one of those gives KW_UNSUPPORTED. */
KW_API const char* kw_kernel_name(kw_operation operation, size_t index);

/* Later calls run the kernels that this file selects, as if KERNELWORKS_SELECTION named it. Null:
 * no file. After an error the earlier selection stays. See docs/tuning.md. */
KW_API kw_status kw_use_selection(const char* path);

/* ---- Products ---- */

/* Element (i, j) is data[i * row_stride + j * column_stride]. */
typedef struct {
  void* data;
  kw_dtype dtype;
  int64_t row_stride;
  int64_t column_stride;
} kw_matrix;

typedef struct {
  const void* data; /* Null: absent. */
  kw_dtype dtype;
  int64_t stride;
} kw_vector;

typedef struct {
  int64_t count;
  int64_t a_stride, b_stride, c_stride; /* From one matrix to the next. 0 shares A or B. */
} kw_stack_axis;

/* C = alpha * A * B + beta * C, accumulated in fp32. A is m x k and B is k x n. With beta = 0, C is
 * not read; with alpha = 0, A and B are not. C must not share elements with A or B. */
typedef struct {
  size_t size;
  int64_t m, n, k;
  float alpha, beta;
  kw_matrix a, b, c;
  int64_t stack_axes;         /* 0: one product. */
  const kw_stack_axis* stack; /* In the host's memory, outermost first. */
} kw_matmul_args;

typedef int32_t kw_activation;
enum { KW_IDENTITY = 0, KW_RELU = 1, KW_GELU = 2, KW_GELU_TANH = 3, KW_SILU = 4 };

/* out = activation(x * weight^T * x_scale * weight_scale + bias). x is m x k and weight n x k. Only
 * some kernels take two types. Floating types are summed in fp32, and int8 exactly in int32. With a
 * weight of KW_Q4 or KW_Q8, a floating x is first rounded to int8 in groups of 32. */
typedef struct {
  size_t size;
  int64_t m, n, k;
  kw_matrix x, weight;
  kw_matrix out; /* Of any floating type. Its rows are contiguous. */
  kw_activation activation;
  /* Not 0: weight.data is the result of KW_PACK_WEIGHT, and weight's strides are ignored. */
  int32_t weight_is_packed;
  kw_vector bias, weight_scale; /* n values of any floating type. */
  kw_vector x_scale;            /* m values of any floating type. */
} kw_linear_args;

/* Lays out an n x k weight for KW_LINEAR. The layout is the same on every CPU, and may change with
 * KW_ABI_VERSION. To learn the size, call kw_plan_run with `packed` null. */
typedef struct {
  size_t size;
  int64_t n, k;
  kw_matrix weight;
  void* packed; /* Aligned to 4 bytes; 64 is faster. */
  size_t packed_bytes;

  /* 4 or 8: the result is a KW_Q4 or KW_Q8. It states its own version and shape, and every later
   * release reads it. A value is scale * (code - zero_point), in groups along k. */
  int32_t bits;
  /* The bytes of `weight` are from 0 to 2^bits - 1. Absent zero points are then 2^(bits - 1). */
  int32_t codes_are_unsigned;
  int64_t group_size; /* A multiple of 32, or at least k. */
  /* fp16 or fp32, n x ceil(k / group_size). With scales, `weight` has the codes, as KW_INT8.
   * Without, it has floating values, and the library chooses their scales. */
  kw_matrix scales, zero_points;
} kw_pack_weight_args;

/* Rows group_ends[g - 1] to group_ends[g] of C are those rows of A times matrix g of B. */
typedef struct {
  size_t size;
  int64_t m, n, k, groups;
  const int64_t* group_ends; /* They never fall, and the last is m. */
  kw_matrix a, b, c;
  int64_t b_group_stride;
} kw_grouped_matmul_args;

/* ---- Attention ---- */

/* A [batch, heads, sequence, head_size] tensor whose last axis is contiguous. */
typedef struct {
  void* data;
  int64_t batch_stride, head_stride, row_stride;
} kw_tensor;

/* Four axes with any strides. A stride of 0 shares the values along its axis. */
typedef struct {
  const void* data; /* Null: absent. */
  kw_dtype dtype;
  int64_t batch_stride, head_stride, row_stride, column_stride;
} kw_array;

/* The diagonal: the key with which a query lines up. */
typedef int32_t kw_align;
enum { KW_TOP_LEFT = 0 /* Query i with key i. */, KW_BOTTOM_RIGHT = 1 /* i + s_kv - s_q. */ };

#define KW_SABI_PADDING 0xFFFF

/* out = softmax(cap(scale * q * k^T) + bias, over the keys in sight) * v. A query sees a key only
 * if causal, the window, key_range, sabi and block_masks all allow it, and nothing else reaches it.
 * One that sees none gets 0, and -inf. */
typedef struct {
  size_t size;
  int64_t batch, heads;
  int64_t kv_heads; /* Divides heads. 0: as many as heads. */
  int64_t s_q, s_kv, head_size;
  int64_t v_head_size; /* Of v and out. 0: head_size. */
  kw_dtype dtype;
  float scale;
  kw_tensor q, k, v, out;
  float* lse; /* Null, or [batch, heads, s_q]: the log of each softmax's denominator. */

  int32_t causal; /* Not 0: no key after the diagonal. */
  kw_align align;
  /* How many keys are seen on each side, the diagonal's own counted in both. 0: all of them. */
  int64_t window_left, window_right;
  /* int32 or int64, [batch, -, s_q, 2]: the first key that a query sees, and one past its last. */
  kw_array key_range;

  /* [batch, heads, ceil(s_q / block_q), sabi_width]. A row lists the key blocks that its query
   * block sees, ascending, then padding: KW_SABI_PADDING in uint16, or -1 in int32. */
  kw_array sabi;
  int64_t sabi_width;
  int32_t block_q, block_kv; /* Ignored without sabi. */

  /* [batch, heads, s_q, s_kv]. Of a floating type, in which -inf masks, or bool: false masks. */
  kw_array bias;
  double softcap; /* Not 0: cap(score) = softcap * tanh(score / softcap). */

  /* int32 or int64, [batch, -, -, s_kv / page_size]. With it, k and v are [pages, kv_heads,
   * page_size, ...], and key j is row j % page_size of the page in column j / page_size. Only the
   * columns from the first to the last key that causal, the window and key_range leave to a
   * sequence are read and checked; the others may hold anything. Not for the backward. */
  kw_array page_table;
  int64_t page_size, pages;

  /* int32, of sabi's shape: for each entry the number of its mask, or -1 for a whole block. */
  kw_array mask_index;
  kw_array block_masks; /* bool, [masks, -, block_q, block_kv]. False hides the key. */
  int64_t masks;
} kw_attention_forward_args;

/* The gradients of q, k and v, from those of out and of lse. */
typedef struct {
  size_t size;
  const kw_attention_forward_args* forward; /* As it was run, with its out and its lse. */
  kw_tensor d_out;
  const float* d_lse; /* Null: zeros. */
  kw_tensor d_q, d_k, d_v;
} kw_attention_backward_args;

/* Keeps, for each query block, the fewest key blocks that hold an estimated top_p of its softmax.
 * The blocks of each query's first key and diagonal, and the one before those, are always kept. */
typedef struct {
  size_t size;
  int64_t batch, heads, kv_heads, s_q, s_kv, head_size;
  kw_dtype dtype;
  float scale;
  kw_tensor q, k;
  int32_t causal;
  kw_align align;
  int32_t block_q, block_kv;
  double top_p;
  uint16_t* sabi; /* Contiguous [batch, heads, ceil(s_q / block_q), ceil(s_kv / block_kv)]. */

  int64_t top_k;      /* Not 0: a row ends at so many blocks, unless more are always kept. */
  kw_array key_range; /* As in attention. */
  kw_array keep;      /* Ranges of keys that are always kept: [batch, -, keep_ranges, 2]. */
  int64_t keep_ranges;
} kw_select_blocks_args;

#ifdef __cplusplus
}
#endif

#endif /* KERNELS_KERNELWORKS_H_ */
