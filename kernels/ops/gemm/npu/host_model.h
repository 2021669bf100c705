// The interface of the NPU host model's libraries, for gemm_bench and the tests. Not public.
#pragma once

#include <utility>

#include "description.h"
#include "kernels/runtime/dtype.h"

// Every operand is dense, in the kernel's own dtype and layout.
struct kw_npu_args {
  int64_t m, n, k;
  const void *a, *b;
  void* c;
  // Running totals, as in CATLASS. Family 02 splits the rows of A and C and has one B for each
  // group. Family 08 splits K, and has one A, B and C for each group, one after another.
  int64_t groups;
  const int64_t* group_list;
  // Family 12: one factor for each column and one for each row, in the output's dtype.
  const void *scale, *per_token_scale;
  // Null, or room for the (row, column) of every tile, filled in the order of the visits.
  int64_t* tile_order;
};

struct kw_npu_counts {
  int64_t bytes_moved;  // To and from global memory.
  int64_t l1_to_l0_bytes;
  int64_t tiles;
};

extern "C" {
// Null past the last kernel. `description` may be null.
KW_API const char* kw_npu_kernel(size_t index, Catlass::StandIn::Description* description);
KW_API kw_status kw_npu_run(size_t index, const kw_npu_args* args, kw_npu_counts* counts);
KW_API const char* kw_npu_last_error();
}

namespace kw::npu {

using Catlass::StandIn::Description;
using Catlass::StandIn::Dtype;
using Catlass::StandIn::Kind;
using Catlass::StandIn::Layout;
using Catlass::StandIn::Operand;

static_assert(int(Dtype::kFp32) == KW_FP32 && int(Dtype::kFp16) == KW_FP16 &&
              int(Dtype::kBf16) == KW_BF16 && int(Dtype::kInt8) == KW_INT8 &&
              int(Dtype::kInt32) == KW_INT32);

// Where an element of an operand lies, and its value. ColumnMajor and nZ are RowMajor and zN with
// columns for lines. A fractal layout cuts lines into runs, and rounds both sides up.
struct Matrix {
  static constexpr int64_t kFractalLines = 16, kRunBytes = 32;

  int64_t ElementBytes() const { return SizeOf(kw_dtype(type.dtype)); }
  bool IsFractal() const { return type.layout == Layout::kZn || type.layout == Layout::kNz; }

  // Across the lines, and along one.
  std::pair<int64_t, int64_t> InLines(int64_t row, int64_t column) const {
    const bool by_rows = type.layout == Layout::kRowMajor || type.layout == Layout::kZn;
    return by_rows ? std::pair{row, column} : std::pair{column, row};
  }

  int64_t StorageBytes() const {
    const auto [lines, length] = InLines(rows, columns);
    if (!IsFractal()) return lines * length * ElementBytes();
    return RoundUp(lines, kFractalLines) * RoundUp(length * ElementBytes(), kRunBytes);
  }

  // The matrix that follows this one in memory.
  Matrix Next(int64_t rows, int64_t columns) const {
    return {At(0, 0) + StorageBytes(), type, rows, columns};
  }

  char* At(int64_t row, int64_t column) const {
    const auto [lines, length] = InLines(rows, columns);
    const auto [line, place] = InLines(row, column);
    char* const start = static_cast<char*>(const_cast<void*>(data));
    if (!IsFractal()) return start + (line * length + place) * ElementBytes();
    const int64_t byte = place * ElementBytes(), run = byte / kRunBytes;
    return start + (run * RoundUp(lines, kFractalLines) + line) * kRunBytes + byte % kRunBytes;
  }

  double Get(int64_t row, int64_t column) const {
    void* const element = At(row, column);
    if (type.dtype == Dtype::kInt8) return *static_cast<int8_t*>(element);
    if (type.dtype == Dtype::kInt32) return *static_cast<int32_t*>(element);
    return WithFloat(kw_dtype(type.dtype), element, [](auto* typed) { return ToFloat(*typed); });
  }

  void Set(int64_t row, int64_t column, double value) const {
    void* const element = At(row, column);
    if (type.dtype == Dtype::kInt8) {
      *static_cast<int8_t*>(element) = value;
    } else if (type.dtype == Dtype::kInt32) {
      *static_cast<int32_t*>(element) = static_cast<int64_t>(value);
    } else {
      WithFloat(kw_dtype(type.dtype), element, [=](auto* typed) { Assign(typed, value); });
    }
  }

  const void* data;
  Operand type;
  int64_t rows, columns;
};

}  // namespace kw::npu
