# A layer of a Llama kind of model in two calls, for kernelworks.nn. They only call other operators,
# which check the weights and are what a trace records. They are not public.
format_version: 1
namespace: kernelworks
operators:
  - func: >-
      decoder_attention(Tensor x, Tensor cos, Tensor sin, Tensor(a!) keys, Tensor(b!) values,
      int past, float? scale, bool causal, float eps, Tensor norm, Tensor? q_norm, Tensor? k_norm,
      Tensor q, Tensor? q_bias, Tensor k, Tensor? k_bias, Tensor v, Tensor? v_bias) -> Tensor out
    doc: |
      Writes the keys and values of `x` after the `past` ones. With a `scale`, it returns attention
      over all of them, and otherwise the queries. `cos` and `sin` have two equal halves.
    struct: true
    tensors:
      x: {shape: "(batch, tokens, width)", dtype: [float32, float16, bfloat16], contiguous: all}
      cos: &angles {shape: "(batch|1, tokens, size)", dtype: x, contiguous: rows}
      sin: *angles
      keys: &cache {shape: "(batch, kv_heads, room, size)", dtype: x, contiguous: rows}
      values: *cache
      norm: {shape: (width), dtype: &or_wide [x, float32], contiguous: rows}
      q_norm: &head_norm {shape: (size), dtype: *or_wide, contiguous: rows}
      k_norm: *head_norm
      q: {shape: "(queries, width)", packed: "(1, queries+16, q_bytes)", dtype: &or_codes [x, int8]}
      q_bias: {shape: (queries), dtype: *or_wide}
      k: {shape: "(kv_heads*size, width)", packed: "(1, k_rows, k_bytes)", dtype: *or_codes}
      k_bias: &kv_bias {shape: (kv_heads*size), dtype: *or_wide}
      v: {shape: "(kv_heads*size, width)", packed: "(1, v_rows, v_bytes)", dtype: *or_codes}
      v_bias: *kv_bias
      out: {shape: "(batch, tokens, queries)", dtype: x}
    dispatch: {cpu: DecoderAttention}

  - func: >-
      decoder_rest(Tensor x, Tensor attended, str activation, float eps, Tensor norm,
      Tensor? o_norm, Tensor? down_norm, Tensor o, Tensor? o_bias, Tensor gate, Tensor? gate_bias,
      Tensor up, Tensor? up_bias, Tensor down, Tensor? down_bias) -> Tensor out
    doc: |
      Adds to `x` the projection of `attended`, and then the gated feed-forward layer. `norm` comes
      before that layer, and the other two before each addition.
    struct: true
    tensors:
      x: {shape: "(batch, tokens, width)", dtype: [float32, float16, bfloat16], contiguous: all}
      attended: {shape: "(batch, tokens, queries)", dtype: x, contiguous: all}
      norm: &norm {shape: (width), dtype: *or_wide, contiguous: rows}
      o_norm: *norm
      down_norm: *norm
      o: {shape: "(width, queries)", packed: "(1, width+16, o_bytes)", dtype: *or_codes}
      o_bias: *norm
      gate: &wide {shape: "(inner, width)", packed: "(1, inner+16, gate_bytes)", dtype: *or_codes}
      gate_bias: &inner_bias {shape: (inner), dtype: *or_wide}
      up: {<<: *wide, packed: "(1, inner+16, up_bytes)"}
      up_bias: *inner_bias
      down: {shape: "(width, inner)", packed: "(1, width+16, down_bytes)", dtype: *or_codes}
      down_bias: *norm
      out: {shape: "(batch, tokens, width)", dtype: x}
    dispatch: {cpu: DecoderRest}
