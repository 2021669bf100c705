format_version: 1
namespace: kernelworks
operators:
  - func: rotary_embedding(Tensor x, Tensor cos, Tensor sin, *, bool interleaved=False) -> Tensor out
    doc: |
      Turns each pair `(a, b)` of a head's values into `(a * cos - b * sin, b * cos + a * sin)`.

      Pair `i` is the elements `i` and `pairs + i`, as in Llama, or with `interleaved` the elements
      `2 * i` and `2 * i + 1`, as in GPT-J. `kernel_name` and `threads` are as in `matmul`.
    tensors:
      x: {shape: "(..., heads, tokens, pairs*2)", dtype: [float32, float16, bfloat16], contiguous: rows}
      cos: {shape: "(..., tokens, pairs)", dtype: [x, float32], contiguous: rows}
      sin: {shape: "(..., tokens, pairs)", dtype: cos, contiguous: rows}
      out: {shape: "(..., heads, tokens, pairs*2)", dtype: x}
    backward: _folders.rotary_embedding.gradients.rotary_embedding
    reference: reference.rotary_embedding
    peers: [reference.pytorch, {compile: reference.pytorch}]
    cases: [{stack: 1, heads: 32, tokens: [1, 32, 512], pairs: 64, interleaved: [false, true]}]
    families:
      - backend: cpu
        kernel: RotaryEmbedding
        source: cpu.h
        axes: {isa: [portable, avx2, avx512, avx512_bf16, neon]}
        rules: {conversion: isa != "avx512_bf16" or dtype == "bf16"}
      - backend: cuda
        kernel: RotaryEmbeddingCuda
        source: cuda.cuh
        axes: {threads: [128, 256]}
        grid: ceil_div(stack * heads * tokens, threads // 32)
        block: threads
