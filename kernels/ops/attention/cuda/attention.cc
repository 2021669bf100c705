// The host's side of attention: what an instance takes, how well it suits a call, and its launch.
#include <cfloat>
#include <climits>
#include <cmath>
#include <optional>

#include "kernels/cuda/kernel.h"
#include "kernels/cuda/tensor_map.h"
#include "kernels/ops/attention/cuda/instance.h"
#include "kernels/ops/attention/op.h"

namespace kw::cuda {
namespace {

// The kernel adds two positions, and a window, in 32 bits.
constexpr int64_t kMaxSequence = int64_t{1} << 29;

bool IsSparse(const Attention::Args& args) { return args.sabi.data && args.s_kv; }

// Whether the tensor is empty, or every stride that is ever taken passes.
template <class Passes>
bool AllStrides(const kw_tensor& tensor, int64_t batch, int64_t heads, int64_t rows,
                const Passes& passes) {
  return rows == 0 ||
         ((batch <= 1 || passes(tensor.batch_stride)) &&
          (heads <= 1 || passes(tensor.head_stride)) && (rows == 1 || passes(tensor.row_stride)));
}

bool IsAligned(const kw_tensor& tensor, int64_t batch, int64_t heads, int64_t rows) {
  return (rows == 0 || reinterpret_cast<uintptr_t>(tensor.data) % 16 == 0) &&
         AllStrides(tensor, batch, heads, rows, [](int64_t stride) { return stride % 8 == 0; });
}

bool SuitsTma(const kw_tensor& tensor, int64_t batch, int64_t heads, int64_t rows) {
  return AllStrides(tensor, batch, heads, rows,
                    [](int64_t stride) { return stride > 0 && stride < int64_t{1} << 39; });
}

Pattern PatternOf(const Attention::Args& args, const AttentionInstance& instance) {
  Pattern pattern{args, 0, 0, 0};
  if (IsSparse(args)) {
    pattern.key_blocks = CeilDiv(args.s_kv, args.block_kv);
    pattern.width = Min(args.sabi_width, kMaxSequence);
  } else {
    pattern.args.sabi = {};
    pattern.args.block_q = instance.queries;
  }
  pattern.rows_per_head = CeilDiv(args.s_q, pattern.args.block_q);
  return pattern;
}

int TilesPerRow(const Pattern& pattern, const AttentionInstance& instance) {
  return CeilDiv(Min(pattern.args.block_q, pattern.args.s_q), instance.queries);
}

AttentionParams ParamsOf(const Attention::Args& args, const AttentionInstance& instance) {
  AttentionParams params{};
  params.pattern = PatternOf(args, instance);
  params.tiles_per_row = TilesPerRow(params.pattern, instance);
  params.softcap = args.softcap;
  const double scale = args.softcap ? args.scale / args.softcap : args.scale * M_LOG2E;
  params.scale = std::fmin(std::fmax(scale, -FLT_MAX), FLT_MAX);
  if (instance.architecture != Architecture::kSm90) return params;
  const auto map = [&](const kw_tensor& tensor, int64_t heads, int64_t rows, int tile_rows) {
    return MapOfPanels(tensor, args.dtype, {args.head_size, rows, heads, args.batch}, tile_rows);
  };
  params.q_map = map(args.q, args.heads, args.s_q, instance.queries);
  if (args.s_kv) params.k_map = map(args.k, args.kv_heads, args.s_kv, instance.keys);
  if (args.s_kv) params.v_map = map(args.v, args.kv_heads, args.s_kv, instance.keys);
  return params;
}

void RequireAllOnDevice(const Attention::Args& args, const kw_launch& launch) {
  RequireOnDevice("q", args.q.data, launch);
  if (args.s_kv) RequireOnDevice("k", args.k.data, launch);
  if (args.s_kv) RequireOnDevice("v", args.v.data, launch);
  RequireOnDevice("out", args.out.data, launch);
  if (args.lse) RequireOnDevice("lse", args.lse, launch);
  if (IsSparse(args) && args.sabi_width) RequireOnDevice("sabi", args.sabi.data, launch);
  if (args.key_range.data) RequireOnDevice("key_range", args.key_range.data, launch);
}

// A word of this thread's that the GPU can write, set to 0.
int* ClearedHostFlag() {
  thread_local std::unique_ptr<int, cudaError_t (*)(void*)> flag(nullptr, cudaFreeHost);
  if (!flag) {
    void* memory;
    Check(cudaHostAlloc(&memory, sizeof(int), cudaHostAllocPortable | cudaHostAllocMapped),
          "allocating pinned memory");
    flag.reset(static_cast<int*>(memory));
  }
  *flag = 0;
  return flag.get();
}

// The GPU says only that sabi or key_range has a fault. The host finds where, and throws what the
// CPU library would.
void ReportContents(const Attention::Args& args, cudaStream_t stream) {
  Attention::CheckContents(args, [&](void* to, const void* from, size_t bytes) {
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "reading a list");
    Check(cudaStreamSynchronize(stream), "reading a list");
  });
}

class AttentionKernel : public CudaKernel<Attention> {
 public:
  AttentionKernel(const char* name, const AttentionInstance& instance)
      : CudaKernel(name, instance.dtype, instance.architecture), instance_(instance) {}

  const char* Refusal(const Args& args) const override {
    if (const char* reason = WhyTooLittleSharedMemory(instance_.entry.shared_bytes)) return reason;
    if (args.v_head_size != args.head_size) return "v: the CUDA kernels need the head size of q";
    if (args.head_size != instance_.head_size) {
      return instance_.head_size == 64 ? "a d64 kernel needs a head size of 64"
                                       : "a d128 kernel needs a head size of 128";
    }
    const auto all_inputs = [&](auto test) {
      return test(args.q, args.batch, args.heads, args.s_q) &&
             test(args.k, args.batch, args.kv_heads, args.s_kv) &&
             test(args.v, args.batch, args.kv_heads, args.s_kv);
    };
    if (!all_inputs(IsAligned) || !IsAligned(args.out, args.batch, args.heads, args.s_q)) {
      return "alignment: pointers and strides must be multiples of 16 bytes";
    }
    if (instance_.architecture == Architecture::kSm90 && !all_inputs(SuitsTma)) {
      return "TMA needs the strides of q, k and v above 0, and below 2^40 bytes";
    }
    if (args.s_q > kMaxSequence || args.s_kv > kMaxSequence) return "a sequence exceeds 2^29";
    const Pattern pattern = PatternOf(args, instance_);
    const double rows = double(args.batch) * args.heads * pattern.rows_per_head;
    if (rows * TilesPerRow(pattern, instance_) > INT_MAX / 2 ||
        (args.key_range.data && double(args.batch) * args.s_q > INT_MAX / 2)) {
      return "too many queries for one grid";
    }
    return nullptr;
  }

  // A guess at the share of the GPU's peak: how full the tiles are, less what loading keys and each
  // step cost. A multiprocessor with only four warps has nothing to do during their softmax.
  int Fitness(const Args& args) const override {
    // Until it has run on a device.
    if (instance_.architecture == Architecture::kSm90) return kOnlyOnRequest;
    const auto share = [](int64_t size, int tile, int overhead) {
      return (size ? double(size) / RoundUp(size, tile) : 1) * tile / (tile + overhead);
    };
    const int64_t queries = args.sabi.data ? Min(args.block_q, args.s_q) : args.s_q;
    const int64_t keys = args.sabi.data ? Min(args.block_kv, args.s_kv) : args.s_kv;
    const int threads = instance_.entry.threads * BlocksThatFit(instance_.entry.shared_bytes);
    return 1e6 * share(queries, instance_.queries, 16) * share(keys, instance_.keys, 8) *
           (threads >= 256 ? 1 : 0.75);
  }

  // The order of the rows of sabi, and their weights.
  size_t WorkspaceBytes(const Args& args, const kw_launch&) const override {
    if (!IsSparse(args)) return 0;
    return args.batch * args.heads * CeilDiv(args.s_q, args.block_q) *
           (sizeof(int) + sizeof(uint8_t));
  }

  void Run(const Args& args, const kw_launch& launch) const override {
    RequireAllOnDevice(args, launch);
    const auto stream = static_cast<cudaStream_t>(launch.stream);
    AttentionParams params = ParamsOf(args, instance_);
    const int rows = args.batch * args.heads * params.pattern.rows_per_head;
    const auto attend = [&] {
      Launch(instance_.entry, int64_t{rows} * params.tiles_per_row, params, stream);
    };
    if (!IsSparse(args) && !args.key_range.data) return attend();

    // A graph runs after this call has returned, so nobody could be told of a fault. And the order
    // of the rows is not worth an allocation in the caller's graph.
    const bool capturing = IsCapturing(stream);
    const bool orders = IsSparse(args) && (launch.workspace || !capturing);
    int* const malformed = launch.no_wait || capturing ? nullptr : ClearedHostFlag();
    const Workspace workspace(orders ? WorkspaceBytes(args, launch) : 0, launch);

    SurveyParams survey{params.pattern, 0, nullptr, nullptr, malformed};
    if (malformed && args.key_range.data) {
      survey.count = args.batch * args.s_q;
      Launch(CheckRangesEntry(), CeilDiv(survey.count, CheckRangesEntry().threads), survey, stream);
    }
    if (orders) {
      survey.count = rows;
      params.order = survey.order = static_cast<int*>(workspace.data());
      survey.weights = reinterpret_cast<uint8_t*>(survey.order + rows);
      Launch(WeighRowsEntry(), CeilDiv(rows, WeighRowsEntry().threads / 32), survey, stream);
    }
    std::optional<Event> checked;
    if (malformed) checked.emplace(cudaEventDisableTiming).Record(stream);
    if (orders) Launch(SortRowsEntry(), 1, survey, stream);
    // Queued before the verdict is in, so that the GPU never waits for the host.
    attend();
    if (checked) checked->Wait();
    if (malformed && *malformed) ReportContents(args, stream);
  }

 private:
  const AttentionInstance instance_;
};

}  // namespace

void AddInstance(Registry& registry, const char* name, const AttentionInstance& instance,
                 OptionNames options) {
  registry.Add(new AttentionKernel(name, instance), options);
}

}  // namespace kw::cuda
