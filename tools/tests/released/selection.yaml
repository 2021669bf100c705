# Written by `kernelworks catlass select`. Generate from it with --selection.
format_version: 1
margin: 0.05
shapes:
  - case: {m: 24, n: 256, k: 512, A: "fp16:row", B: "fp16:row", C: "fp16:row"}
    kernel: "catlass_gemm_00_basic_matmul_fp16xRowMajor_fp16xRowMajor_fp16xRowMajor_32x128x128_32x128x32_swizzle3x0"
    duration_us: 20.000
    best_us: 20.000
  - case: {m: 24, n: 768, k: 3072, A: "fp32:row", B: "fp32:row", C: "fp32:row", threads: 2}
    kernel: "cpu_gemm_stream_avx512_32x4224x16_8x32"
    duration_us: 851.200
    best_us: 851.200
  - case: {m: 128, n: 256, k: 512, A: "fp16:row", B: "fp16:row", C: "fp16:row", group_count: 4}
    kernel: "catlass_gemm_08_grouped_matmul_fp16xRowMajor_fp16xRowMajor_fp16xRowMajor_128x128x128_128x128x32_swizzle3x1"
    duration_us: 31.500
    best_us: 31.500
  - case: {m: 512, n: 512, k: 512, A: "bf16:row", B: "bf16:column", C: "bf16:row"}
    kernel: "sm80_gemm_bf16_row_column_128x128x32_warp64x64_stages3_align8"
    duration_us: 9.000
    best_us: 9.000
