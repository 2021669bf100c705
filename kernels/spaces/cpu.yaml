# The kernels of //kernels:cpu. Each tile here is built, tested and timed with no other edit.
# Where several kernels suit a shape equally well, the first is the default.
format_version: 1
spaces:
  # The default is the first cache tile whose N x K block of B fits half of the L2 cache.
  - family: cpu_gemm_packed
    isa: avx512
    register_tiles: [6x64]
    cache_tiles: [2052x256x512, 2052x256x256]
  - family: cpu_gemm_packed
    isa: avx2
    register_tiles: [4x24, 6x16]
    cache_tiles: [2052x240x512, 2052x144x384, 2052x96x256]
  - family: cpu_gemm_packed
    isa: neon
    register_tiles: [6x16]
    cache_tiles: [2052x256x256]
  - family: cpu_gemm_packed
    isa: portable
    register_tiles: [4x8]
    cache_tiles: [2052x128x256]

  # A skinny kernel is the default for up to its cache tile's M rows.
  - family: cpu_gemm_stream
    isa: avx512
    register_tiles: [8x32]
    cache_tiles: [32x4224x16]
  - family: cpu_gemm_stream
    isa: avx512
    register_tiles: [1x128]
    cache_tiles: [1x12288x12]
  - family: cpu_gemm_stream
    isa: avx512
    register_tiles: [4x64]
    cache_tiles: [4x12288x8]
  - family: cpu_gemm_stream
    isa: avx2
    register_tiles: [1x16, 1x64]
    cache_tiles: [1x12288x8]
  - family: cpu_gemm_stream
    isa: avx2
    register_tiles: [4x24]
    cache_tiles: [32x4224x16, 4x12288x8]
  - family: cpu_gemm_stream
    isa: neon
    register_tiles: [4x16]
    cache_tiles: [16x4224x16]
  - family: cpu_gemm_stream
    isa: portable
    register_tiles: [4x8]
    cache_tiles: [8x4224x8]

  - family: cpu_gemm_dot
    isa: [avx512, neon]
    register_tiles: [4x6]
    cache_tiles: [32x4224x4096]
  - family: cpu_gemm_dot
    isa: [avx2, portable]
    register_tiles: [3x4]
    cache_tiles: [32x4224x4096]

  - family: cpu_attention
    isa: &wide [avx512, avx512_bf16]
    register_tiles: [6x64, 8x32]
    cache_tiles: [256x128]
  - family: cpu_attention
    isa: &narrow [avx2, neon, neon_bf16]
    register_tiles: [6x16]
    cache_tiles: [256x128]
  - family: cpu_attention
    isa: portable
    register_tiles: [4x8]
    cache_tiles: [256x128]

  # A decode kernel is the default for up to its cache tile's queries.
  - {family: cpu_attention_decode, isa: *wide, cache_tiles: 12x128}
  - {family: cpu_attention_decode, isa: *narrow, cache_tiles: 6x128}
  - {family: cpu_attention_decode, isa: portable, cache_tiles: 4x64}

  - {family: cpu_attention_backward, isa: *wide, register_tiles: 6x64, cache_tiles: 128x128}
  - {family: cpu_attention_backward, isa: *narrow, register_tiles: 6x16, cache_tiles: 128x128}
  - {family: cpu_attention_backward, isa: portable, register_tiles: 4x8, cache_tiles: 128x128}

  - {family: cpu_select_blocks, isa: *wide, register_tiles: 6x64, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: *narrow, register_tiles: 6x16, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: portable, register_tiles: 4x8, cache_tiles: 64x128}

  # A tiny kernel is the default for products that fit its cache tile.
  - {family: cpu_gemm_tiny, isa: avx512, register_tiles: 8x16, cache_tiles: 32x32x32}
  - {family: cpu_gemm_tiny, isa: avx2, register_tiles: 8x8, cache_tiles: 24x24x24}
  - {family: cpu_gemm_tiny, isa: neon, register_tiles: 8x4, cache_tiles: 8x8x8}

  - {family: cpu_gemm_fused, dtypes: bf16, isa: avx512_bf16, register_tiles: 6x64, cache_tiles: 1026x256x1024}
  - {family: cpu_gemm_fused, dtypes: bf16, isa: neon_bf16, register_tiles: 6x16, cache_tiles: 1026x128x1024}

  - {family: cpu_grouped_matmul, isa: portable}
  - {family: cpu_pack_weight, isa: [avx512, avx2, portable]}

  # The default is the lowest cache tile that holds every row, or else the highest.
  - family: cpu_linear
    dtypes: [fp32, fp16]
    isa: avx512
    register_tiles: [6x64]
    cache_tiles: [48x64x512, 1026x64x1024]
  - family: cpu_linear
    dtypes: bf16
    isa: [avx512_bf16, avx512]
    register_tiles: [6x64]
    cache_tiles: [48x64x1024, 1026x64x2048]
  - family: cpu_linear
    dtypes: int8
    isa: avx512_vnni
    register_tiles: [6x64]
    cache_tiles: [48x64x2048, 1026x64x4096]
  - family: cpu_linear
    dtypes: &every_type [fp32, fp16, bf16, int8]
    isa: avx2
    register_tiles: [1x64]
    cache_tiles: [1x64x512]
  - family: cpu_linear
    dtypes: int8
    isa: [avx2, neon_dot]
    register_tiles: [5x16]
    cache_tiles: [48x64x2048, 1025x64x2048]
  - family: cpu_linear
    dtypes: fp32
    isa: [avx2, neon]
    register_tiles: [6x16]
    cache_tiles: [48x64x512, 1026x48x768]
  - family: cpu_linear
    dtypes: [fp16, bf16]
    isa: [avx2, neon, neon_bf16]
    register_tiles: [6x16]
    cache_tiles: [48x64x512, 516x192x384]  # Wide, since x is widened again for each block.
  - family: cpu_linear
    dtypes: *every_type
    isa: portable
    register_tiles: [4x8]
    cache_tiles: [516x128x256]

  # For a plain weight, these are the default for up to their cache tile's M rows.
  - {family: cpu_linear_dot, isa: [avx512, neon], register_tiles: 4x6, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_dot, isa: avx2, register_tiles: 3x4, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_stream, isa: avx512, register_tiles: 1x128, cache_tiles: 1x12288x12}
  - {family: cpu_linear_stream, isa: avx512, register_tiles: 8x32, cache_tiles: 16x4224x16}
  - {family: cpu_linear_stream, isa: avx2, register_tiles: 1x16, cache_tiles: 1x12288x8}
  - {family: cpu_linear_stream, isa: avx2, register_tiles: 4x24, cache_tiles: 16x4224x16}
  - {family: cpu_linear_stream, isa: neon, register_tiles: 4x16, cache_tiles: 16x4224x16}
