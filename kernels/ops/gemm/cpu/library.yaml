# Its kernels in //kernels:cpu. Each tile here is built, tested and timed with no other edit.
# Where several suit a shape equally well, the first is the default.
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
    cache_tiles: [32x12288x16]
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
    cache_tiles: [32x12288x16, 4x12288x8]
  - family: cpu_gemm_stream
    isa: neon
    register_tiles: [4x16]
    cache_tiles: [16x12288x16]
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

  # A tiny kernel is the default for products that fit its cache tile.
  - {family: cpu_gemm_tiny, isa: avx512, register_tiles: 8x16, cache_tiles: 32x32x32}
  - {family: cpu_gemm_tiny, isa: avx2, register_tiles: 8x8, cache_tiles: 24x24x24}
  - {family: cpu_gemm_tiny, isa: neon, register_tiles: 8x4, cache_tiles: 8x8x8}

  - {family: cpu_gemm_fused, dtypes: bf16, isa: avx512_bf16, register_tiles: 6x64, cache_tiles: 1026x256x1024}
  - {family: cpu_gemm_fused, dtypes: bf16, isa: neon_bf16, register_tiles: 6x16, cache_tiles: 1026x128x1024}

  - {family: cpu_grouped_matmul, isa: portable}
