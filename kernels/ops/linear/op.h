// A linear layer, in floating point or in int8, and the packing of its weight.
#pragma once

#include "kernels/ops/linear/quantized.h"
#include "kernels/runtime/operation.h"

namespace kw {

// Indexed by kw_activation.
constexpr const char* kActivationNames[] = {"none", "relu", "gelu", "gelu_tanh", "silu"};

struct Linear : Operation {
  static constexpr kw_operation kId = KW_LINEAR;
  static constexpr char kName[] = "linear";
  using Args = kw_linear_args;
  static constexpr Option<Args> kOptions[] = {
      {"bias", [](const Args& args) { return args.bias.data != nullptr; }},
      {"activation", [](const Args& args) { return args.activation != KW_IDENTITY; }},
      {"packed_weight", [](const Args& args) { return args.weight_is_packed != 0; }},
      {"scales", [](const Args& args) { return args.x_scale.data || args.weight_scale.data; }},
  };
  static_assert(KW_ENDS_WITH(Args, x_scale), "declare the new field in kOptions");

  static Args Validated(const void* given);
  static bool IsEmpty(const Args& args) { return args.m == 0 || args.n == 0; }
  static Types TypesOf(const Args& args) {
    return {SetOf(args.x.dtype), SetOf(args.weight.dtype), AccumulatorOf(args.x.dtype),
            SetOf(args.out.dtype)};
  }
  static Fields CaseOf(const Args& args);
  static Fields FormOf(const Args& args);
};

struct PackWeight : Operation {
  static constexpr kw_operation kId = KW_PACK_WEIGHT;
  static constexpr char kName[] = "pack_weight";
  using Args = kw_pack_weight_args;
  static constexpr Option<Args> kOptions[] = {
      {"bits", [](const Args& args) { return args.bits != 0; }},
  };
  static_assert(KW_ENDS_WITH(Args, zero_points), "declare the new field in kOptions");

  static Args Validated(const void* given);
  static bool IsEmpty(const Args& args) { return !args.bits && (args.n == 0 || args.k == 0); }
  static Types TypesOf(const Args& args) {
    return {0, SetOf(args.weight.dtype), kNoAccumulator, 0};
  }
  static Fields CaseOf(const Args& args);
  static size_t ResultBytes(const Args& args);
  static QuantizedHeader HeaderOf(const Args& args);
};

}  // namespace kw
