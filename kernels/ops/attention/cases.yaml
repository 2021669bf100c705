# The fields of a case, as CaseOf spells them. Selections are checked against these.
format_version: 1
operations:
  attention: &attention
    required: &heads
      {b: size, h: size, kv_heads: size, s_q: size, s_kv: size, d: size, dtype: [fp32, fp16, bf16], causal: flag}
    optional: {block_q: size, block_kv: size, d_v: size}
    # The first three are in the values of sabi. The others cost every kernel the same.
    recorded: &pattern
      {frame: text, sparsity: number, pattern: [shared], align: [top_left, bottom_right], window: text, softcap: number,
       page_size: number}
    input_dtype: dtype
    lengths: [s_q, s_kv]
    tiled: [s_q, s_kv]
    fixed: &model [h, kv_heads, d, d_v, block_q, block_kv]
  attention_backward: *attention
  select_blocks:
    required: {<<: *heads, block_q: size, block_kv: size}
    optional: {d_v: size}
    recorded: {<<: *pattern, top_p: number}
    lengths: [s_q, s_kv]
    tiled: [s_q, s_kv]
    fixed: *model
