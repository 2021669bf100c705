// The pieces of validation. Each throws kw::Error, naming the argument, and reads no tensor.
#pragma once

#include <cstddef>
#include <string>

#include "kernels/runtime/dtype.h"
#include "kernels/runtime/error.h"

// The size of a struct whose last field was `field`.
#define KW_END_OF(Struct, field) (offsetof(Struct, field) + sizeof(Struct::field))
#define KW_ENDS_WITH(Struct, field) (sizeof(Struct) == KW_END_OF(Struct, field))

namespace kw {

void CopySized(const char* name, const void* given, size_t least, void* to, size_t size);

// A struct that begins with its size, from a header that may be older or newer than ours. `least`
// is the size that it was first released with.
template <class Struct>
Struct ReadSized(const char* name, const void* given, size_t least) {
  Struct read;
  CopySized(name, given, least, &read, sizeof read);
  return read;
}

void CheckSize(const char* name, int64_t size);
void CheckRange(const char* name, int64_t value, int64_t least, int64_t most);
void CheckDtype(const char* name, kw_dtype dtype, DtypeSet allowed);

struct Axis {
  int64_t size, stride;
};
enum class Use { kRead, kWritten };

// That every element has an address, and when written, one of its own. `axes` is left reordered.
void CheckArray(const char* name, const void* data, kw_dtype dtype, Axis* axes, size_t rank,
                Use use);
template <size_t Rank>
void CheckArray(const char* name, const void* data, kw_dtype dtype, Axis (&&axes)[Rank], Use use) {
  CheckArray(name, data, dtype, axes, Rank, use);
}

// Also sets the stride of a dimension of 1, which is arbitrary, so that kernels see a contiguous
// vector.
void CheckMatrix(const char* name, kw_matrix& matrix, DtypeSet allowed, int64_t rows,
                 int64_t columns, Use use);

// As in "fp32, fp16 or bf16".
std::string Spelled(DtypeSet dtypes);

}  // namespace kw
