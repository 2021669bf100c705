# Synthetic: none of these is the library's own choice for its shape.
format_version: 1
shapes:
  - case: {m: 40, n: 50, k: 60, A: "fp32:row", B: "fp32:row", C: "fp32:row", threads: 1}
    kernel: cpu_gemm_stream_portable_4x64x8_2x8
  - case: {m: 40, n: 50, k: 60, A: "fp32:row", B: "fp32:row", C: "fp32:row", threads: 4}
    kernel: cpu_gemm_packed_portable_6x8x4_3x4
  - case: {m: 40, n: 50, k: 60, A: "fp32:row", B: "fp32:column", C: "fp32:row"}
    kernel: cpu_gemm_dot_portable_3x4x6_2x2
  - case: {m: 9, n: 9, k: 9, A: "fp32:row", B: "fp32:row", C: "fp32:row"}
    kernel: cpu_gemm_packed_portable_6x8x4_3x4
  - operation: attention
    case: {b: 1, h: 2, kv_heads: 2, s_q: 40, s_kv: 50, d: 8, block_q: 32, block_kv: 32, dtype: fp32,
           causal: false, frame: "-", sparsity: 0.5, threads: 1}
    kernel: cpu_attention_portable_8x5_3x4
  - operation: attention
    case: {b: 1, h: 2, kv_heads: 2, s_q: 40, s_kv: 50, d: 8, block_q: 32, block_kv: 32, dtype: fp32,
           causal: true, frame: "-", sparsity: 0.5, threads: 1}
    kernel: cpu_attention_portable_4x9_3x4
  - case: {m: [60, 80], n: 8, k: 8, A: "fp32:row", B: "fp32:row", C: "fp32:row"}
    kernel: cpu_gemm_dot_portable_3x4x6_2x2
  - case: {m: 81, n: 8, k: 8, A: "fp32:row", B: "fp32:row", C: "fp32:row"}
    kernel: cpu_gemm_dot_portable_3x4x6_2x2
    machine: "another kind"
