#include "kernels/ops/attention/cuda/contents.h"

#include <memory>
#include <vector>

namespace kw::cuda {
namespace {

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

// Points `array` at a copy of all the memory that it spans, and returns that copy.
std::vector<char> MoveToHost(kw_array& array, int64_t batch, int64_t heads, int64_t rows,
                             int64_t columns, cudaStream_t stream) {
  if (!array.data || columns == 0) return {};
  int64_t lowest = 0, highest = 0;
  for (const int64_t reach : {(batch - 1) * array.batch_stride, (heads - 1) * array.head_stride,
                              (rows - 1) * array.row_stride, (columns - 1) * array.column_stride}) {
    (reach < 0 ? lowest : highest) += reach * SizeOf(array.dtype);
  }
  std::vector<char> copy(highest - lowest + SizeOf(array.dtype));
  Check(cudaMemcpyAsync(copy.data(), static_cast<const char*>(array.data) + lowest, copy.size(),
                        cudaMemcpyDefault, stream),
        "reading sabi and key_range");
  Check(cudaStreamSynchronize(stream), "reading sabi and key_range");
  array.data = copy.data() - lowest;
  return copy;
}

}  // namespace

ContentsCheck::ContentsCheck(cudaStream_t stream) : stream_(stream), flag_(ClearedHostFlag()) {}

// The GPU says only that there is a fault. The host finds where.
void ContentsCheck::Report(Attention::Args args) const {
  checked_.Wait();
  if (!*flag_) return;
  const int64_t rows = args.sabi.data ? CeilDiv(args.s_q, args.block_q) : 0;
  const auto sabi = MoveToHost(args.sabi, args.batch, args.heads, rows, args.sabi_width, stream_);
  const auto ranges = MoveToHost(args.key_range, args.batch, 1, args.s_q, 2, stream_);
  Attention::CheckContents(args);
}

}  // namespace kw::cuda
