// The host's side of GEMM and of linear layers: what an instance takes, how well it suits a shape,
// and its launch.
#include <climits>
#include <cmath>

#include "kernels/ops/gemm/cuda/kernels.h"
#include "kernels/ops/gemm/cuda/staging.h"
#include "kernels/ops/linear/op.h"

namespace kw::cuda {
namespace {

// CUTLASS's sm80 grid has at most 65535 strips, each 8 tiles wide.
constexpr int64_t kMaxSm80TilesAcross = 65535 * 8;

bool IsTooLarge(const Layer& layer) { return Max(Max(layer.m, layer.n), layer.k) > kMaxGemmSize; }

int64_t TilesOf(const Staging& staging, const GemmInstance& instance) {
  return CeilDiv(staging.m(), instance.tile_m) * CeilDiv(staging.n(), instance.tile_n);
}

const char* RefusalOf(const Layer& layer, const GemmInstance& instance) {
  if (const char* reason = WhyTooLittleSharedMemory(instance.entry.shared_bytes)) return reason;
  if (IsTooLarge(layer)) return "a size exceeds 2^30";
  const Staging staging = Staging::For(layer, instance);
  const bool strips = instance.launch && instance.architecture == Architecture::kSm80;
  if (TilesOf(staging, instance) > INT_MAX ||
      (strips && CeilDiv(staging.n(), instance.tile_n) > kMaxSm80TilesAcross)) {
    return "C has too many tiles for one grid";
  }
  return nullptr;
}

// A guess at the cycles: whole waves of tiles, each bound by products or by loads, and the copies.
// The rates are round figures for one multiprocessor, not measurements.
int FitnessOf(const Layer& layer, const GemmInstance& instance) {
  if (IsTooLarge(layer)) return 0;
  const Staging staging = Staging::For(layer, instance);
  const int multiprocessors = CurrentDevice().multiprocessors;
  const double products_per_cycle = instance.dtype == KW_FP32 ? 64
                                    : instance.architecture == Architecture::kSm90
                                        ? 2048
                                        : 1200 * (instance.alignment + 8) / 16;
  const double loads = (instance.tile_m + instance.tile_n) * SizeOf(instance.dtype) / 64.0;
  const double step =
      std::max(instance.tile_m * instance.tile_n / products_per_cycle, loads) + loads / 5;
  const double waves = CeilDiv(TilesOf(staging, instance), multiprocessors);
  const double copies = staging.bytes() ? 4000 + staging.bytes() / (4.0 * multiprocessors) : 0;
  return -1e6 * std::log2(1 + waves * staging.k() * step + copies);
}

void Multiply(const char* name, const Staging& staging, const GemmInstance& instance,
              const Workspace& workspace, const kw_launch& launch) {
  const auto stream = static_cast<cudaStream_t>(launch.stream);
  char* const scratch = static_cast<char*>(workspace.data());
  const GemmParams params = staging.CopyIn(scratch, stream);
  if (!instance.launch) {
    Launch(instance.entry, TilesOf(staging, instance), params, stream);
  } else {
    const Device device = CurrentDevice();
    if (const char* why = instance.launch(params, device.ordinal, device.multiprocessors, stream)) {
      throw Error(KW_RUNTIME_ERROR, Join(name, ": CUTLASS could not launch it: ", why));
    }
  }
  staging.CopyOut(scratch, stream);
}

// A stack is one launch for each product, whose alignments may differ.
class GemmKernel : public CudaKernel<Gemm> {
 public:
  GemmKernel(const char* name, const GemmInstance& instance)
      : CudaKernel(name, instance.dtype, instance.architecture), instance_(instance) {}

  const char* Refusal(const Args& args) const override { return RefusalOf({args}, instance_); }
  int Fitness(const Args& args) const override { return FitnessOf({args}, instance_); }

  size_t WorkspaceBytes(const Args& args, const kw_launch&) const override {
    int64_t most = 0;
    for (int64_t index = 0; index < args.count; ++index) {
      most = Max(most, Staging::For({args.At(index)}, instance_).bytes());
    }
    return most;
  }

  void Run(const Args& args, const kw_launch& launch) const override {
    RequireOnDevice("c", args.c.data);
    if (args.k && args.alpha != 0) {
      RequireOnDevice("a", args.a.data);
      RequireOnDevice("b", args.b.data);
    } else if (args.beta == 1) {
      return;
    }
    const Workspace workspace(WorkspaceBytes(args, launch), launch);
    for (int64_t index = 0; index < args.count; ++index) {
      Multiply(name, Staging::For({args.At(index)}, instance_), instance_, workspace, launch);
    }
  }

 private:
  const GemmInstance instance_;
};

class LinearKernel : public CudaKernel<Linear> {
 public:
  LinearKernel(const char* name, const GemmInstance& instance)
      : CudaKernel(name, instance.dtype, instance.architecture), instance_(instance) {}

  const char* Refusal(const Args& args) const override {
    if (args.bias.data && args.bias.dtype != args.x.dtype) {
      return "bias: the CUDA kernels need it in the dtype of x";
    }
    return RefusalOf(LayerOf(args), instance_);
  }
  int Fitness(const Args& args) const override { return FitnessOf(LayerOf(args), instance_); }

  size_t WorkspaceBytes(const Args& args, const kw_launch&) const override {
    return Staging::For(LayerOf(args), instance_).bytes();
  }

  void Run(const Args& args, const kw_launch& launch) const override {
    RequireOnDevice("out", args.out.data);
    if (args.k) RequireOnDevice("x", args.x.data);
    if (args.k) RequireOnDevice("weight", args.weight.data);
    if (args.bias.data) RequireOnDevice("bias", args.bias.data);
    const Staging staging = Staging::For(LayerOf(args), instance_);
    Multiply(name, staging, instance_, Workspace(staging.bytes(), launch), launch);
  }

 private:
  static Layer LayerOf(const Args& args) {
    return {{args.m, args.n, args.k, 1, 0, args.x, Transposed(args.weight), args.out},
            args.bias,
            args.activation};
  }

  const GemmInstance instance_;
};

}  // namespace

void AddInstance(Registry& registry, const char* name, const GemmInstance& instance,
                 OptionNames options) {
  registry.Add(new GemmKernel(name, instance), options);
  registry.Add(new LinearKernel(name, instance), options);
}

}  // namespace kw::cuda
