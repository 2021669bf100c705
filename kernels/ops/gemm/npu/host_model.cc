// Walks an instance's tiles as a cube core would, on the host. It gives results and byte counts;
// it knows nothing of time.
#include "kernels/ops/gemm/npu/host_model.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

#include "kernel_types.h"
#include "kernels/runtime/error.h"

namespace kw::npu {
namespace {

struct Window {
  int64_t row, column, rows, columns;
};

// Copies a window to the corner of `to`, and returns the bytes moved.
int64_t Copy(const Matrix& from, Window window, const Matrix& to) {
  for (int64_t row = 0; row < window.rows; ++row) {
    for (int64_t column = 0; column < window.columns; ++column) {
      std::copy_n(from.At(window.row + row, window.column + column), from.ElementBytes(),
                  to.At(row, column));
    }
  }
  return window.rows * window.columns * from.ElementBytes();
}

// Tiles go in bands of `offset` rows, down each column of a band, and odd bands run right to left.
// Direction 1 is the same with rows and columns exchanged.
std::vector<std::pair<int64_t, int64_t>> Swizzled(int64_t rows, int64_t columns,
                                                  const Description& kernel) {
  const bool exchanged = kernel.swizzle_direction == 1;
  if (exchanged) std::swap(rows, columns);
  std::vector<std::pair<int64_t, int64_t>> order;
  for (int64_t band = 0; band * kernel.swizzle_offset < rows; ++band) {
    const int64_t first = band * kernel.swizzle_offset;
    for (int64_t step = 0; step < columns; ++step) {
      const int64_t column = band % 2 ? columns - 1 - step : step;
      for (int64_t row = first; row < Min(first + kernel.swizzle_offset, rows); ++row) {
        order.push_back(exchanged ? std::pair{column, row} : std::pair{row, column});
      }
    }
  }
  return order;
}

// The tanh approximation, written as a sigmoid.
float Gelu(float x) { return x / (1 + std::exp(-1.595769121f * (x + 0.044715f * x * x * x))); }

class Core {
 public:
  Core(const Description& kernel, const kw_npu_args& args) : kernel_(kernel), args_(args) {}

  kw_npu_counts Run() {
    const auto [m, n, k] = std::tuple{args_.m, args_.n, args_.k};
    Matrix a{args_.a, kernel_.a, m, k}, b{args_.b, kernel_.b, k, n}, c{args_.c, kernel_.c, m, n};
    if (kernel_.kind == Kind::kSliceM) {
      for (int64_t group = 0, first = 0; group < args_.groups; first = args_.group_list[group++]) {
        Multiply(a, b, c, first, args_.group_list[group]);
        b = b.Next(k, n);
      }
    } else if (kernel_.kind == Kind::kGrouped) {
      a.columns = b.rows = 0;
      for (int64_t group = 0, first = 0; group < args_.groups; first = args_.group_list[group++]) {
        a = a.Next(m, args_.group_list[group] - first);
        b = b.Next(a.columns, n);
        Multiply(a, b, c, 0, m);
        c = c.Next(m, n);
      }
    } else {
      Multiply(Padded("A", a), Padded("B", b), c, 0, m);
    }
    return counts_;
  }

 private:
  Matrix Allocate(Dtype dtype, int64_t rows, int64_t columns, Layout layout = Layout::kRowMajor) {
    Matrix matrix = {nullptr, {dtype, layout, false}, rows, columns};
    matrix.data = memory_.emplace_back(matrix.StorageBytes()).data();
    return matrix;
  }

  // Family 06 first copies an awkwardly strided operand into a fractal layout.
  Matrix Padded(const char* name, const Matrix& given) {
    if (kernel_.kind != Kind::kPadded) return given;
    const int64_t stride = given.InLines(given.rows, given.columns).second;
    const bool needed = !given.IsFractal() && (stride % 256 != 0 || stride >= 65536);
    if (needed != given.type.padded) {
      throw Error(KW_UNSUPPORTED, Join(name, needed ? " needs" : " does not need", " padding"));
    }
    if (!needed) return given;
    const Layout fractal = given.type.layout == Layout::kRowMajor ? Layout::kZn : Layout::kNz;
    const Matrix padded = Allocate(given.type.dtype, given.rows, given.columns, fractal);
    counts_.bytes_moved += 2 * Copy(given, {0, 0, given.rows, given.columns}, padded);
    return padded;
  }

  void Multiply(const Matrix& a, const Matrix& b, const Matrix& c, int64_t first_row,
                int64_t end_row) {
    const auto [tile_m, tile_n, tile_k] = kernel_.l1_tile;
    const int64_t n = c.columns, k = a.columns;
    for (const auto& [down, across] :
         Swizzled(CeilDiv(end_row - first_row, tile_m), CeilDiv(n, tile_n), kernel_)) {
      if (args_.tile_order) {
        args_.tile_order[2 * counts_.tiles] = down;
        args_.tile_order[2 * counts_.tiles + 1] = across;
      }
      ++counts_.tiles;
      const int64_t row = first_row + down * tile_m, column = across * tile_n;
      const Window tile = {row, column, Min(tile_m, end_row - row), Min(tile_n, n - column)};
      std::fill_n(sums_.At(0, 0), sums_.StorageBytes(), 0);
      for (int64_t at = 0; at < k; at += tile_k) {
        const int64_t depth = Min(tile_k, k - at);
        counts_.bytes_moved += Copy(a, {row, at, tile.rows, depth}, l1_a_);
        counts_.bytes_moved += Copy(b, {at, column, depth, tile.columns}, l1_b_);
        Accumulate(tile, depth);
      }
      Finish(tile, c);
    }
  }

  void Accumulate(Window tile, int64_t l1_depth) {
    for (int64_t at = 0; at < l1_depth; at += kernel_.l0_tile.k) {
      const int64_t depth = Min(kernel_.l0_tile.k, l1_depth - at);
      counts_.l1_to_l0_bytes += Copy(l1_a_, {0, at, tile.rows, depth}, l0_a_);
      counts_.l1_to_l0_bytes += Copy(l1_b_, {at, 0, depth, tile.columns}, l0_b_);

      // Decoded once for each step, which is what keeps the model quick.
      std::vector<double> right(depth * tile.columns), sums(tile.columns);
      for (int64_t i = 0; i < depth; ++i) {
        for (int64_t j = 0; j < tile.columns; ++j) right[i * tile.columns + j] = l0_b_.Get(i, j);
      }
      for (int64_t row = 0; row < tile.rows; ++row) {
        for (int64_t j = 0; j < tile.columns; ++j) sums[j] = sums_.Get(row, j);
        for (int64_t i = 0; i < depth; ++i) {
          const double left = l0_a_.Get(row, i);
          for (int64_t j = 0; j < tile.columns; ++j) sums[j] += left * right[i * tile.columns + j];
        }
        for (int64_t j = 0; j < tile.columns; ++j) sums_.Set(row, j, sums[j]);
      }
    }
  }

  void Finish(Window tile, const Matrix& c) {
    const Matrix scale{args_.scale, kernel_.c, 1, args_.n};
    const Matrix per_token_scale{args_.per_token_scale, kernel_.c, 1, args_.m};
    for (int64_t i = 0; i < tile.rows; ++i) {
      for (int64_t j = 0; j < tile.columns; ++j) {
        double value = sums_.Get(i, j);
        if (kernel_.kind == Kind::kGelu) value = Gelu(value);
        if (kernel_.kind == Kind::kDequantize) {
          value *= scale.Get(0, tile.column + j) * per_token_scale.Get(0, tile.row + i);
        }
        c.Set(tile.row + i, tile.column + j, value);
      }
    }
    const int64_t elements = tile.rows * tile.columns;
    counts_.bytes_moved += elements * c.ElementBytes();
    // An epilogue runs on the vector cores, which the sums reach through global memory.
    if (kernel_.kind == Kind::kGelu || kernel_.kind == Kind::kDequantize) {
      counts_.bytes_moved += 2 * elements * sums_.ElementBytes();
    }
    if (kernel_.kind == Kind::kDequantize) {
      counts_.bytes_moved += (tile.rows + tile.columns) * scale.ElementBytes();
    }
  }

  const Description& kernel_;
  const kw_npu_args& args_;
  std::deque<std::vector<char>> memory_;
  // The stand-ins assert that every stage fits its memory. Steps never overlap here, so one serves.
  const Matrix l1_a_ = Allocate(kernel_.a.dtype, kernel_.l1_tile.m, kernel_.l1_tile.k);
  const Matrix l1_b_ = Allocate(kernel_.b.dtype, kernel_.l1_tile.k, kernel_.l1_tile.n);
  const Matrix l0_a_ = Allocate(kernel_.a.dtype, kernel_.l0_tile.m, kernel_.l0_tile.k);
  const Matrix l0_b_ = Allocate(kernel_.b.dtype, kernel_.l0_tile.k, kernel_.l0_tile.n);
  const Matrix sums_ = Allocate(kernel_.a.dtype == Dtype::kInt8 ? Dtype::kInt32 : Dtype::kFp32,
                                kernel_.l0_tile.m, kernel_.l0_tile.n);
  kw_npu_counts counts_ = {};
};

void Validate(const Description& kernel, const kw_npu_args& args) {
  for (const int64_t size : {args.m, args.n, args.k}) {
    Require(size >= 1 && size <= INT32_MAX, "m, n and k must be from 1 to ", INT32_MAX);
  }
  Require(args.a && args.b && args.c, "a, b and c must not be null");
  Require(kernel.kind != Kind::kDequantize || (args.scale && args.per_token_scale),
          "scale and per_token_scale must not be null");
  if (kernel.kind != Kind::kSliceM && kernel.kind != Kind::kGrouped) return;
  const int64_t* const list = args.group_list;
  Require(list && args.groups > 0, "group_list must not be empty");
  const int64_t total = kernel.kind == Kind::kSliceM ? args.m : args.k;
  Require(
      list[0] >= 0 && std::is_sorted(list, list + args.groups) && list[args.groups - 1] == total,
      "group_list must hold running totals that end at ", total);
  // CATLASS finds a group at its first row times K, and yet keeps the strides of all of A.
  const auto splits = [&](int64_t end) { return end > 0 && end < total; };
  if (kernel.kind == Kind::kSliceM && kernel.a.layout != Layout::kRowMajor && args.k > 1 &&
      std::any_of(list, list + args.groups, splits)) {
    throw Error(KW_UNSUPPORTED,
                "CATLASS misplaces every group of A but the first, unless A is RowMajor");
  }
}

const std::vector<Catlass::Library::Operation*>& Operations() {
  static const Catlass::Library::Manifest* const manifest = [] {
    auto* filled = new Catlass::Library::Manifest;
    filled->Initialize();
    return filled;
  }();
  return manifest->GetOperations();
}

}  // namespace
}  // namespace kw::npu

const char* kw_npu_kernel(size_t index, kw::npu::Description* description) {
  const auto& operations = kw::npu::Operations();
  if (index >= operations.size()) return nullptr;
  if (description) *description = operations[index]->description;
  return operations[index]->name;
}

kw_status kw_npu_run(size_t index, const kw_npu_args* args, kw_npu_counts* counts) {
  return kw::Guarded([&] {
    kw::npu::Description kernel;
    kw::Require(kw_npu_kernel(index, &kernel), "there is no kernel ", index);
    kw::Require(args && counts, "args and counts must not be null");
    kw::npu::Validate(kernel, *args);
    *counts = kw::npu::Core(kernel, *args).Run();
  });
}

const char* kw_npu_last_error() { return kw::LastError(); }
