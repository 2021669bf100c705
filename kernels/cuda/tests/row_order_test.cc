// The order of rows changes no result, so the C ABI cannot show it.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

#include "kernels/cuda/device.h"
#include "kernels/ops/attention/cuda/instance.h"
#include "kernels/runtime/dtype.h"
#include "kernels/runtime/random.h"

namespace kw::cuda {
namespace {

// Row sizes far enough apart to have weights of their own. Equal rows must keep their order.
bool OrdersHeaviestFirst(int heads, int rows_per_head, bool causal) {
  constexpr int kColumns = 70, kSizes[] = {0, 2, 3, 4, 6, 8, 12, 33, 70};
  const int rows = heads * rows_per_head;
  std::vector<uint16_t> sabi(rows * kColumns, KW_SABI_PADDING);
  std::vector<int> seen(rows), expected(rows), order(rows);
  Random random(rows);
  for (int row = 0; row < rows; ++row) {
    const int size = kSizes[random.Below(std::size(kSizes))];
    std::iota(&sabi[row * kColumns], &sabi[row * kColumns] + size, 0);
    seen[row] = causal ? std::min(size, 2 * (row % rows_per_head + 1)) : size;
  }
  std::iota(expected.begin(), expected.end(), 0);
  std::stable_sort(expected.begin(), expected.end(),
                   [&](int a, int b) { return seen[a] > seen[b]; });

  std::vector<uint8_t> weights(rows);
  Pattern pattern{{}, rows_per_head, kColumns, kColumns};
  kw_attention_forward_args& args = pattern.args;
  args.heads = heads, args.s_q = 64 * rows_per_head, args.s_kv = 32 * kColumns;
  args.block_q = 64, args.block_kv = 32, args.causal = causal;
  args.sabi = {sabi.data(), KW_UINT16, 0, rows_per_head * kColumns, kColumns, 1};
  const SurveyParams params{pattern, rows, weights.data(), order.data(), nullptr};
  Launch(WeighRowsEntry(), CeilDiv(rows, WeighRowsEntry().threads / 32), params, nullptr);
  Launch(SortRowsEntry(), 1, params, nullptr);
  if (order != expected) std::printf("wrong order for %d heads of %d rows\n", heads, rows_per_head);
  return order == expected;
}

}  // namespace
}  // namespace kw::cuda

int main() {
  using kw::cuda::OrdersHeaviestFirst;
  return !(OrdersHeaviestFirst(1, 1, false) && OrdersHeaviestFirst(1, 31, false) &&
           OrdersHeaviestFirst(3, 111, false) && OrdersHeaviestFirst(25, 4, true));
}
