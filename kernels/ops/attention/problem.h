#pragma once

#include <optional>

#include "kernels/bench/problem.h"
#include "kernels/ops/attention/op.h"

namespace kw::bench {

// Checks against double precision. All pointers are the host's. Each checks up to `rows` rows of
// each result, the first and the last among them, and returns what is wrong.
std::string CheckForward(const Attention::Args& args, int64_t rows);
std::string CheckBackward(const AttentionBackward::Args& args, int64_t rows);
std::string CheckSelection(const SelectBlocks::Args& args, int64_t rows);

struct AttentionShape {
  int64_t batch, heads, kv_heads, s_q, s_kv, head_size, v_head_size;
  kw_dtype dtype;
  bool interleaved = false;  // [batch, sequence, heads], with a gap after each row.
  int64_t page_size = 0;     // Not 0: k and v are as many pages as the batch's keys fill.
};

// Several problems of one shape share these.
struct AttentionTensors {
  AttentionTensors(const Device& device, const AttentionShape& shape, bool with_gradients);

  const Device& device;
  const AttentionShape shape;
  const Operand q, k, v, out, lse, d_out, d_lse, d_q, d_k, d_v;
};

// An array that is absent has no operand.
struct AttentionOptions {
  float scale;
  bool causal = false;
  kw_align align = KW_TOP_LEFT;
  int64_t window_left = 0, window_right = 0;
  double softcap = 0;
  int32_t block_q = 0, block_kv = 0;
  int64_t sabi_width = 0;
  std::shared_ptr<const Operand> sabi = {}, key_range = {}, bias = {};
  std::shared_ptr<const Operand> page_table = {}, mask_index = {}, block_masks = {}, keep = {};
  int64_t masks = 0, top_k = 0, keep_ranges = 0;
  bool with_lse = true;
  double kept = 1;  // The share of the blocks, for counting operations.
  int64_t checked_rows = 48;
};

// An int32 table that has each of their pages once, in a random order.
std::shared_ptr<const Operand> ShuffledPages(const AttentionTensors& tensors);

// The backward has an out and an lse of its own, from the library's forward, and without `with_lse`
// the LSE has no gradient. Only a selection reads `top_p`.
class AttentionProblem : public Problem {
 public:
  AttentionProblem(kw_operation operation, std::shared_ptr<const AttentionTensors> tensors,
                   AttentionOptions options, double top_p = 1);

  const void* Args(Side side) override;

 private:
  std::string Check() override;

  const kw_operation operation_;
  const std::shared_ptr<const AttentionTensors> tensors_;
  const AttentionOptions options_;
  const double top_p_;
  const Operand out_, lse_, selected_;
  kw_attention_forward_args forward_;
  kw_attention_backward_args backward_;
  kw_select_blocks_args selection_;
};

}  // namespace kw::bench
