#include "kernels/runtime/checks.h"

#include <algorithm>
#include <cstdlib>

namespace kw {
namespace {

// Far beyond any address space, yet safe to multiply by an element's size.
constexpr int64_t kMaxElements = int64_t{1} << 56;
constexpr size_t kLargestStruct = 4096;

}  // namespace

void CopySized(const char* name, const void* given, size_t least, void* to, size_t size) {
  Require(given, name, ": the pointer is null");
  size_t given_size;
  std::memcpy(&given_size, given, sizeof given_size);
  Require(given_size >= least && given_size <= kLargestStruct, name, ": its size is ", given_size,
          "; set it to the sizeof of the operation's struct");
  const char* const bytes = static_cast<const char*>(given);
  const size_t known = std::min(given_size, size);
  if (std::any_of(bytes + known, bytes + given_size, [](char byte) { return byte != 0; })) {
    throw Error(KW_UNSUPPORTED, Join(name, ": it sets a field that is newer than this library, of",
                                     " ABI version ", KW_ABI_VERSION));
  }
  std::memcpy(to, given, known);
  std::memset(static_cast<char*>(to) + known, 0, size - known);
}

void CheckSize(const char* name, int64_t size) {
  Require(size >= 0, name, ": must not be negative, and is ", size);
  Require(size <= kMaxElements, name, ": ", size, " is too large");
}

void CheckRange(const char* name, int64_t value, int64_t least, int64_t most) {
  Require(value >= least && value <= most, name, ": must be from ", least, " to ", most,
          ", and is ", value);
}

void CheckDtype(const char* name, kw_dtype dtype, DtypeSet allowed) {
  Require(NameOf(dtype), name, ": unknown dtype ", dtype);
  if (SetOf(dtype) & ~allowed)
    Reject(name, ": must be ", Spelled(allowed), ", and is ", NameOf(dtype));
}

void CheckArray(const char* name, const void* data, kw_dtype dtype, Axis* axes, size_t rank,
                Use use) {
  Axis* const end = axes + rank;
  if (std::any_of(axes, end, [](Axis axis) { return axis.size == 0; })) return;
  Require(data, name, ": the pointer is null");
  Require((reinterpret_cast<uintptr_t>(data) & (SizeOf(dtype) - 1)) == 0, name,
          ": the pointer is not aligned to its elements");
  int64_t elements = 1;
  for (Axis* axis = axes; axis < end; ++axis) {
    Require(!__builtin_mul_overflow(elements, axis->size, &elements) && elements <= kMaxElements,
            name, ": its sizes overflow");
    if (axis->size == 1) axis->stride = 0;
    Require(axis->stride >= -kMaxElements && axis->stride <= kMaxElements, name,
            ": its strides overflow");
    axis->stride = std::abs(axis->stride);
  }
  if (use == Use::kWritten)
    std::sort(axes, end, [](Axis a, Axis b) { return a.stride < b.stride; });
  int64_t extent = 1;
  for (const Axis* axis = axes; axis < end; ++axis) {
    Require(use == Use::kRead || axis->size == 1 || axis->stride >= extent, name,
            ": its strides make elements overlap");
    int64_t reach;
    Require(!__builtin_mul_overflow(axis->size - 1, axis->stride, &reach) &&
                reach <= kMaxElements - extent,
            name, ": its strides overflow");
    extent += reach;
  }
}

void CheckMatrix(const char* name, kw_matrix& matrix, DtypeSet allowed, int64_t rows,
                 int64_t columns, Use use) {
  CheckDtype(name, matrix.dtype, allowed);
  CheckArray(name, matrix.data, matrix.dtype,
             {{rows, matrix.row_stride}, {columns, matrix.column_stride}}, use);
  if (rows == 0 || columns == 0) matrix.row_stride = matrix.column_stride = 0;
  if (columns == 1) matrix.column_stride = rows > 1 && matrix.row_stride == 1 ? rows : 1;
  if (rows == 1) matrix.row_stride = matrix.column_stride == 1 ? columns : 1;
}

std::string Spelled(DtypeSet dtypes) {
  std::string text;
  while (dtypes) {
    const char* const name = NameOf(__builtin_ctz(dtypes));
    dtypes &= dtypes - 1;
    text += Join(text.empty() ? "" : dtypes ? ", " : " or ", name);
  }
  return text;
}

}  // namespace kw
