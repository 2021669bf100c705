#pragma once

#include "kernels/cuda/entry.h"

namespace kw::cuda {

// A "row" is one row of sabi: a block of queries of one head. Rows are numbered through the batch.
struct Pattern {
  kw_attention_forward_args args;  // When dense, block_q is the kernel's own tile.
  int rows_per_head;
  int key_blocks, width;  // Both 0 when dense.
};

struct AttentionParams {
  Pattern pattern;
  const int* order;  // The rows, heaviest first, or null.
  int tiles_per_row;
  float scale;                    // Into base 2, or with a softcap into units of it.
  float softcap;                  // 0: none.
  TensorMap q_map, k_map, v_map;  // For sm90 kernels.
};

struct AttentionInstance {
  Architecture architecture;
  kw_dtype dtype;
  int head_size, queries, keys;
  Entry<AttentionParams> entry;
};

void AddInstance(Registry& registry, const char* name, const AttentionInstance& instance,
                 OptionNames options);

struct SurveyParams {
  Pattern pattern;
  int count;  // Of rows of sabi, or of ranges.
  uint8_t* weights;
  int* order;
  int* malformed;  // Null, or set to 1 if sabi or key_range breaks its format.
};

Entry<SurveyParams> CheckRangesEntry();  // One thread for each range.
Entry<SurveyParams> WeighRowsEntry();    // One warp for each row.
Entry<SurveyParams> SortRowsEntry();     // One block.

}  // namespace kw::cuda
