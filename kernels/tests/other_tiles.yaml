# Tiles unlike the default library's. Their cache tiles are tiny, so small cases reach every
# blocking loop, and their register tiles compile quickly under SIMDe.
format_version: 1
spaces:
  - {family: cpu_gemm_packed, isa: &fp32 [avx512, avx2], register_tiles: 3x32, cache_tiles: 7x64x20}
  - {family: cpu_gemm_stream, isa: *fp32, register_tiles: 2x32, cache_tiles: 5x96x8}
  - {family: cpu_gemm_dot, isa: *fp32, register_tiles: 2x2, cache_tiles: 3x40x48}
  - {family: cpu_gemm_tiny, isa: *fp32, register_tiles: [3x16, 3x8], cache_tiles: 16x16x16}
  - {family: cpu_grouped_matmul, isa: portable}
  - {family: cpu_pack_weight, isa: *fp32}
  - {family: cpu_gemm_fused, dtypes: bf16, isa: avx512_bf16, register_tiles: 2x32, cache_tiles: 9x64x36}
  - family: cpu_linear
    dtypes: [fp32, fp16, bf16, int8]
    isa: [avx512, avx512_bf16, avx512_vnni, avx2]
    register_tiles: 2x32
    cache_tiles: 9x64x36
  - {family: cpu_linear_quantized, dtypes: [q4, q8], isa: [avx512_vnni, avx2], register_tiles: 2x16, cache_tiles: 5x32x64}
  - {family: cpu_linear_dot, isa: *fp32, register_tiles: 2x2, cache_tiles: 3x40x48}
  - {family: cpu_linear_stream, isa: *fp32, register_tiles: 2x32, cache_tiles: 5x96x8}
  - {family: cpu_attention, isa: &sets [avx512, avx512_bf16, avx2], register_tiles: 3x32, cache_tiles: 64x37}
  - {family: cpu_attention_decode, isa: *sets, cache_tiles: 4x21}
  - {family: cpu_attention_backward, isa: *sets, register_tiles: 3x32, cache_tiles: 64x37}
  - {family: cpu_select_blocks, isa: *sets, register_tiles: 3x32, cache_tiles: 32x37}
