// The host's side of GEMM: what an instance takes, how well it suits a shape, and its launch.
#include "kernels/backends/cuda/device.h"
#include "kernels/gemm/cuda/kernels.h"

namespace kw::cuda {
namespace {

// CUTLASS counts in 32 bits.
constexpr int64_t kMaxSize = int64_t{1} << 30;
// An sm80 grid has at most 65535 strips, each 8 tiles wide.
constexpr int64_t kMaxSm80TilesAcross = 65535 * 8;

// Instances write rows of C. One with contiguous columns is computed as C^T = B^T A^T.
Product Oriented(const Product& args) {
  return args.c.column_stride == 1 ? args : Transposed(args);
}

bool OnlyScales(const Product& args) { return args.k == 0 || args.alpha == 0; }

// The same memory, seen as a matrix whose rows should be contiguous.
struct Lines {
  Lines(const kw_matrix& given, int64_t rows, int64_t columns, Layout layout)
      : matrix(layout == Layout::kRow ? given : Transposed(given)),
        length(layout == Layout::kRow ? columns : rows) {}

  bool IsAligned(int elements) const {
    return length % elements == 0 && matrix.row_stride % elements == 0 &&
           reinterpret_cast<uintptr_t>(matrix.data) % (2 * elements) == 0;
  }

  kw_matrix matrix;
  int64_t length;
};

const char* AlignmentRefusal(int elements) {
  switch (elements) {
    case 2:
      return "alignment: pointers, strides and contiguous sizes must be multiples of 4 bytes";
    case 4:
      return "alignment: pointers, strides and contiguous sizes must be multiples of 8 bytes";
    default:
      return "alignment: pointers, strides and contiguous sizes must be multiples of 16 bytes";
  }
}

}  // namespace

const char* GemmKernel::Refusal(const Args& given) const {
  const GemmInstance& kernel = instance_;
  if (const char* reason = WhyTooLittleSharedMemory(kernel.shared_bytes)) return reason;
  const Product args = Oriented(given);
  if (OnlyScales(args) || args.m == 0 || args.n == 0) return nullptr;
  if (args.m > kMaxSize || args.n > kMaxSize || args.k > kMaxSize) return "a size exceeds 2^30";
  if (kernel.architecture == Architecture::kSm80 &&
      CeilDiv(args.n, kernel.tile_n) > kMaxSm80TilesAcross) {
    return "C has too many columns for one grid";
  }
  const Lines operands[] = {{args.a, args.m, args.k, kernel.a},
                            {args.b, args.k, args.n, kernel.b},
                            {args.c, args.m, args.n, Layout::kRow}};
  for (const Lines& lines : operands) {
    if (lines.matrix.column_stride != 1) return "the layouts of A, B and C are not the kernel's";
  }
  for (const Lines& lines : operands) {
    if (lines.matrix.row_stride < lines.length || lines.matrix.row_stride > kMaxSize) {
      return "a stride is less than the contiguous size, or exceeds 2^30";
    }
    if (!lines.IsAligned(kernel.alignment)) return AlignmentRefusal(kernel.alignment);
  }
  for (const kw_stack_axis* axis = given.stack; axis < given.stack + given.axes; ++axis) {
    if ((axis->a_stride | axis->b_stride | axis->c_stride) % kernel.alignment) {
      return AlignmentRefusal(kernel.alignment);
    }
  }
  return nullptr;
}

// A guess at the share of the GPU's peak: whole waves of tiles, less what loading a tile costs.
int GemmKernel::Fitness(const Args& given) const {
  const Product args = Oriented(given);
  const double m = instance_.tile_m, n = instance_.tile_n;
  const int64_t tiles = CeilDiv(args.m, instance_.tile_m) * CeilDiv(args.n, instance_.tile_n);
  if (tiles == 0) return 0;
  const double slots = RoundUp(tiles, CurrentDevice().multiprocessors);
  const double share = double(args.m) * args.n / (slots * (m * n + 16 * (m + n)));
  const double peak = instance_.architecture == Architecture::kSm90 ? 1 : 0.6;
  return 1e9 * share * peak * (instance_.alignment + 8) / 16;
}

void GemmKernel::Run(const Args& args, const kw_launch& launch) const {
  for (int64_t index = 0; index < args.count; ++index) RunOne(args.At(index), launch.stream);
}

void GemmKernel::RunOne(const Product& given, void* queue) const {
  const auto stream = static_cast<cudaStream_t>(queue);
  const Device device = CurrentDevice();
  const Product args = Oriented(given);
  RequireOnDevice("c", given.c.data);
  if (OnlyScales(args)) {
    if (args.beta == 1) return;
    const Entry<ScaleParams> entry = ScaleEntry(instance_.dtype);
    const int blocks = Min(CeilDiv(args.m * args.n, entry.threads), 8 * device.multiprocessors);
    return Launch(entry, blocks, {args.c, args.m, args.n, args.beta, blocks}, stream);
  }
  RequireOnDevice("a", given.a.data);
  RequireOnDevice("b", given.b.data);
  const GemmParams params{int(args.m),
                          int(args.n),
                          int(args.k),
                          args.alpha,
                          args.beta,
                          args.a.data,
                          args.b.data,
                          args.c.data,
                          Lines(args.a, args.m, args.k, instance_.a).matrix.row_stride,
                          Lines(args.b, args.k, args.n, instance_.b).matrix.row_stride,
                          args.c.row_stride};
  if (const char* why = instance_.launch(params, device.ordinal, device.multiprocessors, stream)) {
    throw Error(KW_RUNTIME_ERROR, Join(name, ": CUTLASS could not launch it: ", why));
  }
}

}  // namespace kw::cuda
