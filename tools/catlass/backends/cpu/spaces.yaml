# A wide space to tune from. Validity rules drop the tiles that an instruction set cannot hold.
format_version: 1
spaces:
  - family: cpu_gemm_packed
    isa: &fp32_sets [avx512, avx2, neon, portable]
    register_tiles: [6x64, 8x48, 12x32, 4x24, 6x16, 8x12, 4x8]
    cache_tiles: [2052x192x512, 2052x384x384, 2052x192x256, 2052x96x256]
  - family: cpu_gemm_stream
    isa: *fp32_sets
    register_tiles: [8x32, 4x64, 4x24, 6x16, 4x8]
    cache_tiles: [32x4224x16, 32x4224x32, 4x12288x8]
  - family: cpu_gemm_dot
    isa: *fp32_sets
    register_tiles: [4x6, 3x4]
    cache_tiles: [32x4224x4096, 32x4224x1024]
  - family: cpu_attention
    isa: [avx512, avx2, neon, portable, avx512_bf16, neon_bf16]
    register_tiles: [6x64, 8x32, 6x16, 4x8]
    cache_tiles: [256x128, 128x128]

  # A library whose own spaces leave these families out gets them too, so each instruction set has
  # one register tile. Cache tiles cost no compile time.
  - family: cpu_gemm_tiny
    isa: [avx512, avx2, neon, portable]
    register_tiles: [8x16, 8x8, 8x4]
    cache_tiles: [32x32x32]
  - family: cpu_grouped_matmul
    isa: portable
  - family: cpu_pack_weight
    isa: [avx2, portable]
  - family: cpu_gemm_fused
    dtypes: bf16
    isa: avx512_bf16
    register_tiles: [6x64]
    cache_tiles: [1026x256x512, 1026x128x1024]
  - family: cpu_linear
    dtypes: &every_type [fp32, fp16, bf16, int8]
    isa: [avx512, avx512_bf16, avx512_vnni]
    register_tiles: [6x64]
    cache_tiles: &layer_tiles [48x64x512, 48x64x1024, 1026x64x1024, 1026x64x2048, 516x128x512]
  - family: cpu_linear
    dtypes: *every_type
    isa: [avx2, neon, neon_bf16, neon_dot]
    register_tiles: [6x16]
    cache_tiles: *layer_tiles
  - family: cpu_linear
    dtypes: *every_type
    isa: portable
    register_tiles: [4x8]
    cache_tiles: *layer_tiles
  - {family: cpu_linear_dot, isa: [avx512, neon], register_tiles: 4x6, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_dot, isa: [avx2, portable], register_tiles: 3x4, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_stream, isa: avx512, register_tiles: 4x64, cache_tiles: 8x12288x8}
  - {family: cpu_linear_stream, isa: [avx2, neon], register_tiles: 4x24, cache_tiles: 8x12288x8}
  - {family: cpu_attention_decode, isa: &wide [avx512, avx512_bf16], cache_tiles: [8x64, 16x64, 8x128]}
  - {family: cpu_attention_decode, isa: &narrow [avx2, neon, neon_bf16], cache_tiles: [4x64, 8x64]}
  - {family: cpu_attention_decode, isa: portable, cache_tiles: 4x64}
  - {family: cpu_attention_backward, isa: *wide, register_tiles: 6x64, cache_tiles: &tiles [128x128, 256x128, 128x64]}
  - {family: cpu_attention_backward, isa: *narrow, register_tiles: 6x16, cache_tiles: *tiles}
  - {family: cpu_attention_backward, isa: portable, register_tiles: 4x8, cache_tiles: 128x128}
  - {family: cpu_select_blocks, isa: *wide, register_tiles: 6x64, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: *narrow, register_tiles: 6x16, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: portable, register_tiles: 4x8, cache_tiles: 64x128}
