format_version: 1
namespace: kernelworks
operators:
  - func: >-
      rms_norm(Tensor x, Tensor weight, float eps=1e-6, *, Tensor? residual=None,
      bool return_sum=False) -> (Tensor out, Tensor sum)
    doc: |
      `sum / sqrt(mean(sum ** 2) + eps) * weight` along the last axis, computed in float32.

      `sum` is `x`, or `x + residual` rounded to their dtype. `return_sum` returns it too, as the
      next layer's residual. `kernel_name` and `threads` are as in `matmul`.
    tensors:
      x: {shape: "(..., width)", dtype: [float32, float16, bfloat16], contiguous: rows}
      weight: {shape: (width), dtype: [x, float32], contiguous: rows}
      residual: {shape: "(..., width)", dtype: x, contiguous: rows}
      out: {shape: "(..., width)", dtype: x}
      sum: {shape: "(..., width)", dtype: x, when: return_sum}
    backward: _folders.rms_norm.gradients.rms_norm
    reference: reference.rms_norm
    peers: [reference.pytorch, {compile: reference.pytorch}]
    cases:
      - {stack: [1, 32, 512], width: 4096}
      - {stack: [1, 32, 512], width: 4096, residual: true, return_sum: true}
    families:
      - backend: cpu
        kernel: RmsNorm
        source: cpu.h
        axes: {isa: [portable, avx2, avx512, avx512_bf16, neon]}
        rules: {conversion: isa != "avx512_bf16" or dtype == "bf16"}
      - backend: cuda
        kernel: RmsNormCuda
        source: cuda.cuh
        axes: {threads: [256, 1024]}
        grid: stack
        block: threads
