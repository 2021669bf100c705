// Checks of attention against double precision. All pointers are the host's. Each checks up to
// `rows` rows of each result, the first and the last among them, and returns what is wrong.
#ifndef KERNELS_OPS_ATTENTION_REFERENCE_H_
#define KERNELS_OPS_ATTENTION_REFERENCE_H_

#include "kernels/bench/problem.h"
#include "kernels/ops/attention/op.h"

namespace kw::bench {

std::string CheckForward(const Attention::Args& args, int64_t rows);
std::string CheckBackward(const AttentionBackward::Args& args, int64_t rows);
std::string CheckSelection(const SelectBlocks::Args& args, int64_t rows);

}  // namespace kw::bench

#endif  // KERNELS_OPS_ATTENTION_REFERENCE_H_
