#include "kernels/runtime/validate.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/runtime/error.h"
#include "kernels/runtime/numbers.h"

namespace kw {
namespace {

// Far beyond any address space, yet safe to multiply by an element's size.
constexpr int64_t kMaxElements = int64_t{1} << 56;
constexpr int64_t kMaxHeadSize = 256;
constexpr int kMaxThreads = 1024;

struct Axis {
  int64_t size, stride;
};

void CheckSize(const char* name, int64_t size) {
  Require(size >= 0, name, ": must not be negative, and is ", size);
  Require(size <= kMaxElements, name, ": ", size, " is too large");
}

void CheckDtype(const char* name, kw_dtype dtype) {
  Require(dtype >= KW_FP32 && dtype <= KW_BF16, name, ": unknown dtype ", dtype);
}

template <size_t Rank>
void CheckArray(const char* name, const void* data, int64_t element_bytes,
                std::array<Axis, Rank> axes, bool written) {
  if (std::any_of(axes.begin(), axes.end(), [](Axis axis) { return axis.size == 0; })) return;
  Require(data, name, ": the pointer is null");
  Require(reinterpret_cast<uintptr_t>(data) % element_bytes == 0, name,
          ": the pointer is not aligned to its elements");
  int64_t elements = 1;
  for (Axis& axis : axes) {
    Require(!__builtin_mul_overflow(elements, axis.size, &elements) && elements <= kMaxElements,
            name, ": its sizes overflow");
    if (axis.size == 1) axis.stride = 0;
    Require(axis.stride >= -kMaxElements && axis.stride <= kMaxElements, name,
            ": its strides overflow");
    axis.stride = std::abs(axis.stride);
  }
  std::sort(axes.begin(), axes.end(), [](Axis a, Axis b) { return a.stride < b.stride; });
  int64_t extent = 1;
  for (const Axis& axis : axes) {
    Require(!written || axis.size == 1 || axis.stride >= extent, name,
            ": its strides make elements overlap");
    int64_t reach;
    Require(!__builtin_mul_overflow(axis.size - 1, axis.stride, &reach) &&
                reach <= kMaxElements - extent,
            name, ": its strides overflow");
    extent += reach;
  }
}

// The stride of a dimension of 1 is arbitrary. Making it 1 lets kernels see a contiguous vector.
void CheckMatrix(const char* name, kw_matrix& matrix, int64_t rows, int64_t columns, bool written) {
  CheckDtype(name, matrix.dtype);
  CheckArray<2>(name, matrix.data, SizeOf(matrix.dtype),
                {{{rows, matrix.row_stride}, {columns, matrix.column_stride}}}, written);
  if (rows == 0 || columns == 0) matrix.row_stride = matrix.column_stride = 0;
  if (columns == 1) matrix.column_stride = rows > 1 && matrix.row_stride == 1 ? rows : 1;
  if (rows == 1) matrix.row_stride = matrix.column_stride == 1 ? columns : 1;
}

void CheckTensor(const char* name, const kw_tensor& tensor, const kw_attention_args& args,
                 int64_t heads, int64_t rows, bool written) {
  CheckArray<4>(name, tensor.data, SizeOf(args.dtype),
                {{{args.batch, tensor.batch_stride},
                  {heads, tensor.head_stride},
                  {rows, tensor.row_stride},
                  {args.head_size, 1}}},
                written);
}

}  // namespace

kw_gemm_args Validated(const kw_gemm_args* given) {
  Require(given, "args: the pointer is null");
  kw_gemm_args args = *given;
  CheckSize("m", args.m);
  CheckSize("n", args.n);
  CheckSize("k", args.k);
  CheckMatrix("a", args.a, args.m, args.k, false);
  CheckMatrix("b", args.b, args.k, args.n, false);
  CheckMatrix("c", args.c, args.m, args.n, true);
  const bool writes = args.m && args.n && args.k;
  Require(!writes || (args.c.data != args.a.data && args.c.data != args.b.data),
          "c: it is also an input");
  return args;
}

kw_attention_args Validated(const kw_attention_args* given) {
  Require(given, "args: the pointer is null");
  kw_attention_args args = *given;
  CheckSize("batch", args.batch);
  CheckSize("heads", args.heads);
  CheckSize("kv_heads", args.kv_heads);
  CheckSize("s_q", args.s_q);
  CheckSize("s_kv", args.s_kv);
  if (args.kv_heads == 0) args.kv_heads = args.heads;
  Require(args.heads == 0 || args.heads % args.kv_heads == 0, "kv_heads: ", args.kv_heads,
          " does not divide the ", args.heads, " query heads");
  Require(args.head_size >= 1 && args.head_size <= kMaxHeadSize, "head_size: must be from 1 to ",
          kMaxHeadSize, ", and is ", args.head_size);
  CheckDtype("dtype", args.dtype);
  Require(std::isfinite(args.scale), "scale: must be finite");
  Require(args.causal >= KW_CAUSAL_NONE && args.causal <= KW_CAUSAL_BOTTOM_RIGHT,
          "causal: unknown value ", args.causal);
  CheckTensor("q", args.q, args, args.heads, args.s_q, false);
  CheckTensor("k", args.k, args, args.kv_heads, args.s_kv, false);
  CheckTensor("v", args.v, args, args.kv_heads, args.s_kv, false);
  CheckTensor("out", args.out, args, args.heads, args.s_q, true);
  Require(reinterpret_cast<uintptr_t>(args.lse) % sizeof(float) == 0,
          "lse: the pointer is not aligned to its elements");
  if (args.sabi) {
    Require(std::min(args.block_q, args.block_kv) >= 32 &&
                std::max(args.block_q, args.block_kv) <= 1024,
            "block_shape: each side must be from 32 to 1024, and it is ", args.block_q, "x",
            args.block_kv);
    const int64_t rows = CeilDiv(args.s_q, args.block_q);
    const int64_t columns = CeilDiv(args.s_kv, args.block_kv);
    Require(columns <= KW_SABI_PADDING, "sabi: ", columns, " key blocks do not fit its 16 bits");
    CheckArray<4>("sabi", args.sabi, sizeof(uint16_t),
                  {{{args.batch, 0}, {args.heads, 0}, {rows, 0}, {columns, 0}}}, false);
  }
  return args;
}

kw_options Validated(const kw_options* given) {
  const kw_options options = given ? *given : kw_options{};
  Require(options.threads >= 0 && options.threads <= kMaxThreads, "threads: must be from 0 to ",
          kMaxThreads, ", and is ", options.threads);
  return options;
}

void ValidateIndexList(const kw_attention_args& args, const uint16_t* sabi) {
  const int64_t rows = CeilDiv(args.s_q, args.block_q), columns = CeilDiv(args.s_kv, args.block_kv);
  for (int64_t row = 0; row < args.batch * args.heads * rows; ++row, sabi += columns) {
    for (int64_t column = 0; column < columns; ++column) {
      const int block = sabi[column], previous = column ? sabi[column - 1] : -1;
      if (block == KW_SABI_PADDING || (block > previous && block < columns)) continue;
      const std::string problem = previous == KW_SABI_PADDING ? "follows the padding"
                                  : block >= columns ? Join("is past the last block, ", columns - 1)
                                  : block == previous ? "is repeated"
                                                      : "is not in ascending order";
      Require(false, "sabi[", row / rows / args.heads, ", ", row / rows % args.heads, ", ",
              row % rows, ", ", column, "]: block ", block, " ", problem);
    }
  }
}

}  // namespace kw
