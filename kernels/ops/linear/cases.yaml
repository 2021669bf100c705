# The fields of a case, as CaseOf spells them. Selections are checked against these.
format_version: 1
operations:
  linear:
    required: {m: size, n: size, k: size, dtype: &weights [fp32, fp16, bf16, int8], weight: [plain, packed]}
    optional: {weight_dtype: [fp32, fp16, bf16, int8, q4, q8]}
    # Every kernel pays the same for it, so a selection holds for all activations.
    recorded: {activation: [none, relu, gelu, gelu_tanh, silu]}
    lengths: [m]
    tiled: [m, n, k]
    fixed: [n, k]
  pack_weight:
    required: {n: size, k: size, dtype: *weights}
    optional: {bits: size}
    fixed: [n, k, bits]
