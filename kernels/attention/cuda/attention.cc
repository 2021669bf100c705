// The host's side of attention: what an instance takes, how well it suits a call, and its launch.
#include <climits>
#include <cmath>
#include <memory>
#include <vector>

#include "kernels/attention/cuda/kernels.h"
#include "kernels/attention/sight.h"
#include "kernels/backends/cuda/device.h"

namespace kw::cuda {
namespace {

// The kernel adds two positions in 32 bits.
constexpr int64_t kMaxSequence = int64_t{1} << 29;

bool IsSparse(const Attention::Args& args) { return args.sabi.data && args.s_kv; }

bool HasPlainList(const Attention::Args& args) {
  const kw_array& sabi = args.sabi;
  const int64_t rows = CeilDiv(args.s_q, args.block_q), width = CeilDiv(args.s_kv, args.block_kv);
  const auto fits = [](int64_t size, int64_t stride, int64_t plain) {
    return size <= 1 || stride == plain;
  };
  return sabi.dtype == KW_UINT16 && args.sabi_width == width &&
         fits(width, sabi.column_stride, 1) && fits(rows, sabi.row_stride, width) &&
         fits(args.heads, sabi.head_stride, rows * width) &&
         fits(args.batch, sabi.batch_stride, args.heads * rows * width);
}

const char* WhatOnlyTheCpuHas(const Attention::Args& args) {
  if (args.key_range.data) return "key_range: the CUDA kernels have none";
  if (args.window_left || args.window_right) return "window: the CUDA kernels have none";
  if (args.bias.data) return "bias: the CUDA kernels have none";
  if (args.softcap) return "softcap: the CUDA kernels have none";
  if (args.v_head_size != args.head_size) return "v: the CUDA kernels need the head size of q";
  if (IsSparse(args) && !HasPlainList(args)) {
    return "sabi: the CUDA kernels need it whole, contiguous and in uint16";
  }
  return nullptr;
}

bool IsAligned(const kw_tensor& tensor, int64_t batch, int64_t heads, int64_t rows) {
  const auto fits = [](int64_t size, int64_t stride) { return size <= 1 || stride % 8 == 0; };
  return rows == 0 ||
         (reinterpret_cast<uintptr_t>(tensor.data) % 16 == 0 && fits(batch, tensor.batch_stride) &&
          fits(heads, tensor.head_stride) && fits(rows, tensor.row_stride));
}

Pattern PatternOf(const Attention::Args& args, const AttentionInstance& instance) {
  const bool sparse = IsSparse(args);
  Pattern pattern{};
  pattern.sabi = sparse ? static_cast<const uint16_t*>(args.sabi.data) : nullptr;
  pattern.s_q = args.s_q;
  pattern.s_kv = args.s_kv;
  pattern.block_q = sparse ? args.block_q : instance.queries;
  pattern.block_kv = sparse ? args.block_kv : instance.keys;
  pattern.rows_per_head = CeilDiv(args.s_q, pattern.block_q);
  pattern.columns = sparse ? CeilDiv(args.s_kv, args.block_kv) : 0;
  pattern.diagonal = args.causal ? DiagonalOf(args) : args.s_kv;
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
void ReportMalformed(Attention::Args args, int64_t entries, cudaStream_t stream) {
  std::vector<uint16_t> sabi(entries);
  Check(cudaMemcpyAsync(sabi.data(), args.sabi.data, entries * sizeof(uint16_t), cudaMemcpyDefault,
                        stream),
        "reading sabi");
  Check(cudaStreamSynchronize(stream), "reading sabi");
  args.sabi.data = sabi.data();
  Attention::CheckContents(args);
}

}  // namespace

const char* AttentionKernel::Refusal(const Args& args) const {
  if (const char* reason = WhyTooLittleSharedMemory(instance_.entry.shared_bytes)) return reason;
  if (const char* reason = WhatOnlyTheCpuHas(args)) return reason;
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
int AttentionKernel::Fitness(const Args& args) const {
  const auto fill = [](int64_t size, int tile) {
    return size ? double(size) / RoundUp(size, tile) : 1;
  };
  const int64_t queries = args.sabi.data ? Min(args.block_q, args.s_q) : args.s_q;
  const int64_t keys = args.sabi.data ? Min(args.block_kv, args.s_kv) : args.s_kv;
  return 1e6 * fill(queries, instance_.queries) * fill(keys, instance_.keys) * instance_.queries /
         (instance_.queries + 16);
}

// The order of the rows of sabi, and their weights.
size_t AttentionKernel::WorkspaceBytes(const Args& args, const kw_launch&) const {
  if (!IsSparse(args)) return 0;
  return args.batch * args.heads * CeilDiv(args.s_q, args.block_q) *
         (sizeof(int) + sizeof(uint8_t));
}

void AttentionKernel::Run(const Args& args, const kw_launch& launch) const {
  RequireOnDevice("q", args.q.data);
  if (args.s_kv) RequireOnDevice("k", args.k.data);
  if (args.s_kv) RequireOnDevice("v", args.v.data);
  RequireOnDevice("out", args.out.data);
  if (args.lse) RequireOnDevice("lse", args.lse);

  const auto stream = static_cast<cudaStream_t>(launch.stream);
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

  RequireOnDevice("sabi", args.sabi.data);
  const Workspace workspace(WorkspaceBytes(args, launch), launch);
  int* const order = static_cast<int*>(workspace.data());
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
