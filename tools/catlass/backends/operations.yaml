# The fields of each operation's case, as its CaseOf spells them. tuning/operations.py has the form.
gemm:
  required: &product
    m: size
    n: size
    k: size
    A: &operand
      - [fp32, fp16, bf16, int8, u8, int32]
      - [row, column, strided, zN, nZ, zZ, nN, padding_row_major, padding_column_major]
    B: *operand
    C: *operand
  optional: {group_count: size, stack: size}
  as_if_absent: {group_count: 0, stack: 1}
  input_dtype: A
grouped_matmul:
  required: {<<: *product, groups: size}
linear:
  required: {m: size, n: size, k: size, dtype: &weights [fp32, fp16, bf16, int8], weight: [plain, packed]}
  recorded: {activation: [none, relu, gelu, gelu_tanh, silu]}
pack_weight:
  required: {n: size, k: size, dtype: *weights}
attention: &attention
  required: &heads
    {b: size, h: size, kv_heads: size, s_q: size, s_kv: size, d: size, dtype: [fp32, fp16, bf16], causal: flag}
  optional: {block_q: size, block_kv: size, d_v: size}
  recorded: &pattern
    {frame: text, sparsity: number, pattern: [shared], align: [top_left, bottom_right], window: text, softcap: number}
  input_dtype: dtype
attention_backward: *attention
select_blocks:
  required: {<<: *heads, block_q: size, block_kv: size}
  optional: {d_v: size}
  recorded: {<<: *pattern, top_p: number}
