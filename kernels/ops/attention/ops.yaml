# Its functions in kernelworks.ops. binding.cc has their kernels.
format_version: 1
namespace: kernelworks
operators:
  - func: >-
      block_sparse_attention(Tensor q, Tensor k, Tensor v, Tensor? sabi=None, *,
      int[2]? block_shape=None, float? scale=None, bool causal=False,
      str causal_align="top_left", bool return_lse=False, str? kernel_name=None, int threads=0,
      Tensor? key_range=None, int?[]? window=None, Tensor? bias=None, float? softcap=None,
      str layout="bnsd", bool no_wait=False, Tensor? page_table=None, Tensor? mask_index=None,
      Tensor? block_masks=None) -> (Tensor out, Tensor lse)
    doc: |
      `softmax(scale * q @ k.T + bias) @ v`, over the keys that each query sees.

      A query sees a key only if `sabi`, `causal`, `window` and `key_range` all allow it.
      `sabi` lists key blocks, and comes from `select_blocks`, `index_list_from_mask` or
      `random_index_list`; `block_shape` counts the queries and keys of a block. It defaults to
      128x128, but only for a `sabi` with a column for each such block of keys.
      The diagonal of query i is key i, or i + s_kv - s_q if `causal_align` is "bottom_right".
      `causal` hides the keys after it. `window=(left, right)` keeps that many keys on each side of
      it, and None leaves a side open. `key_range` has each query's first key, and one past its last.
      `mask_index` gives, for each entry of `sabi`, the number of the one of `block_masks` that holds
      inside that block, or -1 for a whole block.

      With `page_table`, the first axis of `k` and `v` counts pages of 16 keys or more, and a
      sequence's keys are the pages of its row, one after another: s_kv counts them all, so give
      lengths in `key_range`. Entries before or after the keys in sight are never read.

      `scale` defaults to 1/sqrt(head_size). With `softcap`, scores become
      `softcap * tanh(score / softcap)` before the bias. In a bias, -inf or False masks.
      `kv_heads` must divide `heads`. `return_lse` adds the log of each softmax's denominator.
      A query with no key gets 0, and -inf. `kernel_name` and `threads` are as in `matmul`.

      On a device, checking `sabi` and `key_range` waits for it. `no_wait` skips that: a bad range
      is then clamped, and a row of `sabi` ends at its first bad entry.
    tensors:
      q: &q
        shape: &q_shape
          layout=bnsd: (batch, heads, s_q, head_size)
          layout=bsnd: (batch, s_q, heads, head_size)
        dtype: &floats [float32, float16, bfloat16]
        contiguous: rows
      k: &k
        # With a page table, these are pages and their slots. binding.cc checks the rest.
        shape: &k_shape
          layout=bnsd: (kv_batch, kv_heads, s_kv, head_size)
          layout=bsnd: (kv_batch, s_kv, kv_heads, head_size)
        dtype: q
        contiguous: rows
      v: &v
        shape: &v_shape
          layout=bnsd: (kv_batch, kv_heads, s_kv, v_head_size)
          layout=bsnd: (kv_batch, s_kv, kv_heads, v_head_size)
        dtype: q
        contiguous: rows
      sabi: &sabi
        shape: (batch|1, heads|1, query_blocks, kept_blocks)
        dtype: [uint16, int32]
      key_range: &key_range
        shape: (batch|1, s_q|1, 2)
        dtype: [int32, int64]
      bias: &bias
        shape: (...)
        dtype: [float32, float16, bfloat16, bool]
      page_table: &page_table
        shape: (batch|1, table_width)
        dtype: [int32, int64]
      mask_index: &mask_index
        shape: (batch|1, heads|1, query_blocks, kept_blocks)
        dtype: int32
      block_masks: &block_masks
        shape: (masks, block_q, block_kv)
        dtype: bool
      out:
        shape: &out_shape
          layout=bnsd: (batch, heads, s_q, v_head_size)
          layout=bsnd: (batch, s_q, heads, v_head_size)
        dtype: q
      lse:
        shape: (batch, heads, s_q)
        dtype: float32
        when: return_lse
    dispatch: {cpu: Attention, cuda: Attention, rocm: Attention, npu: Attention}
    struct: true
    backward: {operator: block_sparse_attention_backward, without: [kernel_name]}
    autocast: always

  - func: >-
      block_sparse_attention_backward(Tensor q, Tensor k, Tensor v, Tensor out, Tensor lse,
      Tensor d_out, Tensor? d_lse=None, Tensor? sabi=None, *, int[2]? block_shape=None,
      float? scale=None, bool causal=False, str causal_align="top_left", str? kernel_name=None,
      int threads=0, Tensor? key_range=None, int?[]? window=None, Tensor? bias=None,
      float? softcap=None, str layout="bnsd", Tensor? mask_index=None, Tensor? block_masks=None,
      Tensor? page_table=None, bool no_wait=False) -> (Tensor d_q, Tensor d_k, Tensor d_v)
    doc: |
      The gradients of `block_sparse_attention`, from those of its `out` and `lse`.

      The other arguments must be those of the forward call. PyTorch's autograd calls this itself.
      Pages have no gradient, so a `page_table` is refused.
    tensors:
      q: *q
      k: *k
      v: *v
      out: &saved_out {shape: *out_shape, dtype: q, contiguous: rows}
      lse: &saved_lse {shape: "(batch, heads, s_q)", dtype: float32, contiguous: all}
      d_out: *saved_out
      d_lse: *saved_lse
      sabi: *sabi
      key_range: *key_range
      bias: *bias
      mask_index: *mask_index
      block_masks: *block_masks
      page_table: *page_table
      d_q: {shape: *q_shape, dtype: q}
      d_k: {shape: *k_shape, dtype: q}
      d_v: {shape: *v_shape, dtype: q}
    dispatch:
      {cpu: AttentionBackward, cuda: AttentionBackward, rocm: AttentionBackward, npu: AttentionBackward}
    struct: true

  - func: >-
      select_blocks(Tensor q, Tensor k, *, float? top_p=None, int[2] block_shape=[128, 128],
      float? scale=None, bool causal=False, str causal_align="top_left", str? kernel_name=None,
      int threads=0, int? top_k=None, Tensor? key_range=None, Tensor? keep=None,
      str layout="bnsd") -> Tensor sabi
    doc: |
      For each query block, the fewest key blocks that hold an estimated `top_p` of its softmax.

      That share holds on average, and not for every query. With `top_k`, a row ends at that many
      blocks. Always kept, even beyond `top_k`, are the blocks of each query's first key and
      diagonal, the one before those, and those that the ranges of keys in `keep` touch.
      The result is a `sabi` for `block_sparse_attention`, whose arguments of the same names these
      are.
    tensors:
      q: *q
      k: *k
      key_range: *key_range
      keep:
        shape: (batch|1, ranges, 2)
        dtype: [int32, int64]
      sabi:
        shape: (batch, heads, s_q/block_shape[0], s_kv/block_shape[1])
        dtype: uint16
    dispatch: {cpu: SelectBlocks}
    struct: true
    backward: none
    autocast: always

  # Not public: random_index_list calls it. `like` only says that the result is a NumPy array.
  - func: >-
      draw_blocks(Tensor like, int batch, int heads, int s_q, int s_kv, str sparsity,
      int[2] block_shape, int[4]? frame, int seed) -> Tensor sabi
    tensors:
      like: {shape: (none), dtype: uint16}
      sabi: {shape: "(batch, heads, s_q/block_shape[0], s_kv/block_shape[1])", dtype: like}
    dispatch: {cpu: DrawBlocks}
    struct: true
