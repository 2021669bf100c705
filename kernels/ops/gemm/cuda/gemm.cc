// The host's side of GEMM and of linear layers: what an instance takes, how well it suits a shape,
// and its launch.
#include <climits>
#include <cmath>

#include "kernels/cuda/kernel.h"
#include "kernels/ops/gemm/cuda/staging.h"
#include "kernels/ops/linear/op.h"

namespace kw::cuda {
namespace {

// CUTLASS's sm80 grid has at most 65535 strips, each 8 tiles wide.
constexpr int64_t kMaxSm80TilesAcross = 65535 * 8;

bool IsTooLarge(const Layer& layer) { return Max(Max(layer.m, layer.n), layer.k) > kMaxGemmSize; }

// A call is a stack of layers. Each gets a launch of its own, since their alignments may differ.
int64_t CountOf(const Gemm::Args& args) { return args.count; }
int64_t CountOf(const Linear::Args&) { return 1; }

Layer LayerOf(const Gemm::Args& args, int64_t index) {
  return {index ? args.At(index) : Product(args)};
}
Layer LayerOf(const Linear::Args& args, int64_t) {
  const Product product = {args.m, args.n, args.k, 1, 0, args.x, Transposed(args.weight), args.out};
  return {product, args.bias, args.activation};
}

template <class Op>
class ProductKernel : public CudaKernel<Op> {
 public:
  using Args = typename Op::Args;

  ProductKernel(const char* name, const GemmInstance& instance)
      : CudaKernel<Op>(name, instance.dtype, instance.architecture), instance_(instance) {}

  const char* Refusal(const Args& args) const override {
    const Layer layer = LayerOf(args, 0);
    if (layer.bias.data && layer.bias.dtype != layer.a.dtype) {
      return "bias: the CUDA kernels need it in the dtype of x";
    }
    if (const char* reason = WhyTooLittleSharedMemory(instance_.entry.shared_bytes)) return reason;
    if (IsTooLarge(layer)) return "a size exceeds 2^30";
    const Staging staging = Staging::For(layer, instance_);
    const bool strips = instance_.launch && instance_.architecture == Architecture::kSm80;
    if (TilesOf(staging) > INT_MAX ||
        (strips && CeilDiv(staging.n(), instance_.tile_n) > kMaxSm80TilesAcross)) {
      return "C has too many tiles for one grid";
    }
    return nullptr;
  }

  // A guess at the cycles: whole waves of tiles, each bound by products or by loads, and the
  // copies. The rates are round figures for one multiprocessor, not measurements.
  int Fitness(const Args& args) const override {
    const Layer layer = LayerOf(args, 0);
    if (IsTooLarge(layer)) return 0;
    const Staging staging = Staging::For(layer, instance_);
    const int multiprocessors = CurrentDevice().multiprocessors;
    const double products_per_cycle = instance_.dtype == KW_FP32 ? 64
                                      : instance_.architecture == Architecture::kSm90
                                          ? 2048
                                          : 1200 * (instance_.alignment + 8) / 16;
    const double loads = (instance_.tile_m + instance_.tile_n) * SizeOf(instance_.dtype) / 64.0;
    const double step =
        std::max(instance_.tile_m * instance_.tile_n / products_per_cycle, loads) + loads / 5;
    const double waves = CeilDiv(TilesOf(staging), multiprocessors);
    const double copies = staging.bytes() ? 4000 + staging.bytes() / (4.0 * multiprocessors) : 0;
    return -1e6 * std::log2(1 + waves * staging.k() * step + copies);
  }

  size_t WorkspaceBytes(const Args& args, const kw_launch&) const override {
    int64_t most = 0;
    for (int64_t index = 0; index < CountOf(args); ++index) {
      most = Max(most, Staging::For(LayerOf(args, index), instance_).bytes());
    }
    return most;
  }

  void Run(const Args& args, const kw_launch& launch) const override {
    constexpr bool kIsLinear = Op::kId == KW_LINEAR;
    const Layer first = LayerOf(args, 0);
    RequireOnDevice(kIsLinear ? "out" : "c", first.c.data, launch);
    if (first.k && first.alpha != 0) {
      RequireOnDevice(kIsLinear ? "x" : "a", first.a.data, launch);
      RequireOnDevice(kIsLinear ? "weight" : "b", first.b.data, launch);
    } else if (first.beta == 1) {
      return;
    }
    if (first.bias.data) RequireOnDevice("bias", first.bias.data, launch);
    const Workspace workspace(WorkspaceBytes(args, launch), launch);
    const auto stream = static_cast<cudaStream_t>(launch.stream);
    for (int64_t index = 0; index < CountOf(args); ++index) {
      const Staging staging = Staging::For(LayerOf(args, index), instance_);
      staging.Run(static_cast<char*>(workspace.data()), stream, [&](const GemmParams& params) {
        if (!instance_.launch) return Launch(instance_.entry, TilesOf(staging), params, stream);
        const Device gpu = CurrentDevice();
        if (const char* why = instance_.launch(params, gpu.ordinal, gpu.multiprocessors, stream)) {
          throw Error(KW_RUNTIME_ERROR, Join(this->name, ": CUTLASS could not launch it: ", why));
        }
      });
    }
  }

 private:
  int64_t TilesOf(const Staging& staging) const {
    return CeilDiv(staging.m(), instance_.tile_m) * CeilDiv(staging.n(), instance_.tile_n);
  }

  const GemmInstance instance_;
};

}  // namespace

void AddInstance(Registry& registry, const char* name, const GemmInstance& instance,
                 OptionNames options) {
  registry.Add(new ProductKernel<Gemm>(name, instance), options);
  registry.Add(new ProductKernel<Linear>(name, instance), options);
}

}  // namespace kw::cuda
