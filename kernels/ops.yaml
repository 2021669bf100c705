# The operators of kernelworks.ops. An entry here and its kernel in python/operators/ make a new one.
format_version: 1
namespace: kernelworks
operators:
  - func: matmul(Tensor a, Tensor b, *, str? kernel_name=None, int threads=0) -> Tensor out
    doc: |
      The matrix product `a @ b`, accumulated in float32.

      As in NumPy and PyTorch, either side may be a vector, and leading axes broadcast.
      `kernel_name` picks a generated kernel in place of the library's choice.
      `threads` limits the CPU threads; 0 means KERNELWORKS_NUM_THREADS, or else every core.
    tensors:
      a:
        shape: (..., m?, k)
        dtype: [float32, float16, bfloat16]
      b:
        shape: (..., k, n?)
        dtype: a
      out:
        shape: (..., m, n)
        dtype: a
    dispatch: {cpu: Matmul, cuda: Matmul}
    backward: _gradients.matmul
    autocast: mixed

  - func: >-
      block_sparse_attention(Tensor q, Tensor k, Tensor v, Tensor? sabi=None, *,
      int[2] block_shape=[128, 128], float? scale=None, bool causal=False,
      str causal_align="top_left", bool return_lse=False, str? kernel_name=None, int threads=0)
      -> (Tensor out, Tensor lse)
    doc: |
      `softmax(scale * q @ k.T) @ v`, over the key blocks that `sabi` lists. Forward only.

      `sabi` comes from `index_list_from_mask` or `random_index_list`; None keeps every block.
      `block_shape` counts the queries and keys of a block. `scale` defaults to 1/sqrt(head_size).
      With `causal`, query i sees keys 0 to i, or to i + s_kv - s_q if `causal_align` is
      "bottom_right". `kv_heads` must divide `heads`. `return_lse` adds the log of each softmax's
      denominator. A query with no key gets 0, and -inf.
      `kernel_name` and `threads` are as in `matmul`.
    tensors:
      q:
        shape: (batch, heads, s_q, head_size)
        dtype: [float32, float16, bfloat16]
      k: &keys
        shape: (batch, kv_heads, s_kv, head_size)
        dtype: q
      v: *keys
      sabi:
        shape: (batch, heads, query_blocks, key_blocks)
        dtype: uint16
      out:
        shape: (batch, heads, s_q, head_size)
        dtype: q
      lse:
        shape: (batch, heads, s_q)
        dtype: float32
        when: return_lse
    dispatch: {cpu: Attention, cuda: Attention}
