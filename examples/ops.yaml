format_version: 1
namespace: acme
operators:
  - func: l2_normalize(Tensor x, float eps=1e-12) -> Tensor out
    doc: Scales each row to a length of 1.
    tensors:
      x: {shape: "(..., width)", dtype: [float32, bfloat16], contiguous: rows}
      out: {shape: "(..., width)", dtype: x}
    backward: reference.gradient
    reference: reference.l2_normalize
    peers: [reference.with_numpy]
    cases: [{stack: [1, 512], width: [384, 4096]}]
    families:
      - backend: cpu
        kernel: L2Normalize
        source: l2_normalize.h
        axes: {unroll: [1, 2, 4, 8]}
      - backend: cuda
        kernel: L2NormalizeCuda
        source: l2_normalize.cuh
        axes: {threads: [128, 256]}
        grid: stack
        block: threads
      - backend: triton
        kernel: l2_normalize
        source: l2_normalize_triton.py
        axes: {block: [1024, 256], warps: 4}
        grid: stack
