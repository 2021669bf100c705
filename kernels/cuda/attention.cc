// The host's side of attention: what an instance takes, how well it suits a call, and its launch.
#include <climits>
#include <cmath>
#include <memory>
#include <vector>

#include "kernels/cuda/device.h"
#include "kernels/cuda/kernels.h"
#include "kernels/runtime/validate.h"
#include "kernels/runtime/views.h"

namespace kw::cuda {
namespace {

// The kernel adds two positions in 32 bits.
constexpr int64_t kMaxSequence = int64_t{1} << 29;

bool IsSparse(const kw_attention_args& args) { return args.sabi && args.s_kv; }

bool IsAligned(const kw_tensor& tensor, int64_t batch, int64_t heads, int64_t rows) {
  const auto fits = [](int64_t size, int64_t stride) { return size <= 1 || stride % 8 == 0; };
  return rows == 0 ||
         (reinterpret_cast<uintptr_t>(tensor.data) % 16 == 0 && fits(batch, tensor.batch_stride) &&
          fits(heads, tensor.head_stride) && fits(rows, tensor.row_stride));
}

Pattern PatternOf(const kw_attention_args& args, const AttentionInstance& instance) {
  const bool sparse = IsSparse(args);
  Pattern pattern{};
  pattern.sabi = sparse ? args.sabi : nullptr;
  pattern.s_q = args.s_q;
  pattern.s_kv = args.s_kv;
  pattern.block_q = sparse ? args.block_q : instance.queries;
  pattern.block_kv = sparse ? args.block_kv : instance.keys;
  pattern.rows_per_head = CeilDiv(args.s_q, pattern.block_q);
  pattern.columns = sparse ? CeilDiv(args.s_kv, args.block_kv) : 0;
  pattern.diagonal = CausalDiagonal(args);
  return pattern;
}

int TilesPerRow(const Pattern& pattern, const AttentionInstance& instance) {
  return CeilDiv(Min(pattern.block_q, pattern.s_q), instance.queries);
}

// A word of this thread's that the GPU can write, set to 0.
int* ClearedHostFlag() {
  struct Free {
    void operator()(int* flag) const { cudaFreeHost(flag); }
  };
  thread_local std::unique_ptr<int, Free> flag;
  if (!flag) {
    void* memory;
    Check(cudaHostAlloc(&memory, sizeof(int), cudaHostAllocPortable | cudaHostAllocMapped),
          "allocating pinned memory");
    flag.reset(static_cast<int*>(memory));
  }
  *flag = 0;
  return flag.get();
}

bool IsCapturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status;
  Check(cudaStreamIsCapturing(stream, &status), "examining the stream");
  return status != cudaStreamCaptureStatusNone;
}

// The GPU says only that sabi is malformed. The host finds where, in the CPU library's words.
void ReportMalformed(const kw_attention_args& args, int64_t entries, cudaStream_t stream) {
  std::vector<uint16_t> sabi(entries);
  Check(cudaMemcpyAsync(sabi.data(), args.sabi, entries * sizeof(uint16_t), cudaMemcpyDefault,
                        stream),
        "reading sabi");
  Check(cudaStreamSynchronize(stream), "reading sabi");
  ValidateIndexList(args, sabi.data());
}

}  // namespace

const char* Attention::Refusal(const kw_attention_args& args) const {
  const int shared_bytes = instance_.entry.shared_bytes;
  if (const char* reason = WhyUnusable(CurrentDevice(), Architecture::kSm80, shared_bytes)) {
    return reason;
  }
  if (args.dtype != instance_.dtype) {
    return instance_.dtype == KW_BF16 ? "a bf16 kernel needs bf16" : "an fp16 kernel needs fp16";
  }
  if (args.head_size != instance_.head_size) {
    return instance_.head_size == 64 ? "a d64 kernel needs a head size of 64"
                                     : "a d128 kernel needs a head size of 128";
  }
  if (!IsAligned(args.q, args.batch, args.heads, args.s_q) ||
      !IsAligned(args.k, args.batch, args.kv_heads, args.s_kv) ||
      !IsAligned(args.v, args.batch, args.kv_heads, args.s_kv) ||
      !IsAligned(args.out, args.batch, args.heads, args.s_q)) {
    return "alignment: pointers and strides must be multiples of 16 bytes";
  }
  if (args.s_q > kMaxSequence || args.s_kv > kMaxSequence) return "a sequence exceeds 2^29";
  const Pattern pattern = PatternOf(args, instance_);
  const double rows = double(args.batch) * args.heads * pattern.rows_per_head;
  if (rows * TilesPerRow(pattern, instance_) > INT_MAX / 2) return "too many queries for one grid";
  return nullptr;
}

// A guess at the share of the GPU's peak: how full the tiles are, less what loading keys costs.
int Attention::Fitness(const kw_attention_args& args) const {
  const auto fill = [](int64_t size, int tile) {
    return size ? double(size) / RoundUp(size, tile) : 1;
  };
  const int64_t queries = args.sabi ? Min(args.block_q, args.s_q) : args.s_q;
  const int64_t keys = args.sabi ? Min(args.block_kv, args.s_kv) : args.s_kv;
  return 1e6 * fill(queries, instance_.queries) * fill(keys, instance_.keys) * instance_.queries /
         (instance_.queries + 16);
}

void Attention::Run(const kw_attention_args& args, const kw_options& options) const {
  RequireOnDevice("q", args.q.data);
  if (args.s_kv) RequireOnDevice("k", args.k.data);
  if (args.s_kv) RequireOnDevice("v", args.v.data);
  RequireOnDevice("out", args.out.data);
  if (args.lse) RequireOnDevice("lse", args.lse);

  const auto stream = static_cast<cudaStream_t>(options.stream);
  const Pattern pattern = PatternOf(args, instance_);
  const int rows = args.batch * args.heads * pattern.rows_per_head;
  const auto attend = [&](const int* order) {
    const int tiles = TilesPerRow(pattern, instance_);
    Launch(instance_.entry, int64_t{rows} * tiles,
           {args.q, args.k, args.v, args.out, args.lse, pattern, order, int(args.heads),
            int(args.heads / args.kv_heads), tiles, float(args.scale * M_LOG2E)},
           stream);
  };
  if (!pattern.sabi) return attend(nullptr);

  RequireOnDevice("sabi", args.sabi);
  const Scratch scratch(rows * (sizeof(int) + sizeof(uint8_t)), stream);
  int* const order = static_cast<int*>(scratch.data());
  // A graph runs after this call has returned, so nobody could be told of a malformed list.
  int* const malformed = IsCapturing(stream) ? nullptr : ClearedHostFlag();
  const RowOrderParams params{pattern, rows, reinterpret_cast<uint8_t*>(order + rows), order,
                              malformed};
  const Entry<RowOrderParams> weigh = WeighRowsEntry();
  Event checked(cudaEventDisableTiming);
  Launch(weigh, CeilDiv(rows, weigh.threads / 32), params, stream);
  if (malformed) checked.Record(stream);
  Launch(SortRowsEntry(), 1, params, stream);
  // Queued before the verdict is in, so that the GPU never waits for the host.
  attend(order);
  if (!malformed) return;
  checked.Wait();
  if (*malformed) ReportMalformed(args, int64_t{rows} * pattern.columns, stream);
}

}  // namespace kw::cuda
