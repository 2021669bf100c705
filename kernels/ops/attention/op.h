// Attention, its gradients, and the choice of the blocks that are worth computing.
#pragma once

#include "kernels/runtime/operation.h"

namespace kw {

struct Attention : Operation {
  static constexpr kw_operation kId = KW_ATTENTION;
  static constexpr char kName[] = "attention";
  static constexpr int64_t kDecodedQueries = 4;  // With so few, a call is a decoding step.
  using Args = kw_attention_forward_args;
  static constexpr Option<Args> kOptions[] = {
      {"causal", [](const Args& args) { return args.causal != 0; }},
      {"window", [](const Args& args) { return args.window_left || args.window_right; }},
      {"key_range", [](const Args& args) { return args.key_range.data != nullptr; }},
      {"sabi", [](const Args& args) { return args.sabi.data != nullptr; }},
      {"bias", [](const Args& args) { return args.bias.data != nullptr; }},
      {"softcap", [](const Args& args) { return args.softcap != 0; }},
      {"page_table", [](const Args& args) { return args.page_table.data != nullptr; }},
      {"block_masks", [](const Args& args) { return args.block_masks.data != nullptr; }},
  };
  static_assert(KW_ENDS_WITH(Args, masks), "declare the new field in kOptions");

  static Args Validated(const void* given);
  static bool IsEmpty(const Args& args) { return !args.batch || !args.heads || !args.s_q; }
  static Types TypesOf(const Args& args) {
    return {SetOf(args.dtype), SetOf(args.dtype), KW_FP32, SetOf(args.dtype)};
  }
  static Fields CaseOf(const Args& args);
  static Fields FormOf(const Args& args);

  // The values in sabi, key_range, page_table and mask_index, which must be in the host's memory.
  static void CheckContents(const Args& args);
  // The same of a device's, which read(to, from, bytes) brings here.
  static void CheckContents(Args args, const std::function<void(void*, const void*, size_t)>& read);
};

struct AttentionBackward : Operation {
  static constexpr kw_operation kId = KW_ATTENTION_BACKWARD;
  static constexpr char kName[] = "attention_backward";
  struct Args : Attention::Args {
    kw_tensor d_out;
    const float* d_lse;
    kw_tensor d_q, d_k, d_v;
  };
  static constexpr auto& kOptions = Attention::kOptions;
  static_assert(KW_ENDS_WITH(kw_attention_backward_args, d_v), "declare the new field in kOptions");

  static Args Validated(const void* given);
  // With no queries, the gradients of k and v are still written.
  static bool IsEmpty(const Args& args) { return !args.batch || !args.kv_heads; }
  static Types TypesOf(const Args& args) { return Attention::TypesOf(args); }
  static Fields CaseOf(const Args& args) { return Attention::CaseOf(args); }
  static Fields FormOf(const Args& args) { return Attention::FormOf(args); }
};

struct SelectBlocks : Operation {
  static constexpr kw_operation kId = KW_SELECT_BLOCKS;
  static constexpr char kName[] = "select_blocks";
  // The attention whose blocks are chosen. It has no v, no out and no sabi.
  struct Args : Attention::Args {
    double top_p;
    uint16_t* selected;
    int64_t top_k;
    kw_array keep;
    int64_t keep_ranges;
  };
  static constexpr Option<Args> kOptions[] = {
      {"causal", [](const Args& args) { return args.causal != 0; }},
      {"key_range", [](const Args& args) { return args.key_range.data != nullptr; }},
      {"top_k", [](const Args& args) { return args.top_k != 0; }},
      {"keep", [](const Args& args) { return args.keep.data != nullptr; }},
  };
  static_assert(KW_ENDS_WITH(kw_select_blocks_args, keep_ranges),
                "declare the new field in kOptions");

  static Args Validated(const void* given);
  static bool IsEmpty(const Args& args) { return Attention::IsEmpty(args) || !args.s_kv; }
  static Types TypesOf(const Args& args) {
    return {SetOf(args.dtype), SetOf(args.dtype), KW_FP32, 0};
  }
  static Fields CaseOf(const Args& args);

  static void CheckContents(const Args& args);
};

}  // namespace kw
