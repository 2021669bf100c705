# A wide space to tune from. Validity rules drop the tiles that an instruction set cannot hold.
format_version: 1
spaces:
  - family: cpu_gemm_packed
    isa: &every_set [avx512, avx2, neon, portable]
    register_tiles: [6x64, 8x48, 12x32, 4x24, 6x16, 8x12, 4x8]
    cache_tiles: [2052x192x512, 2052x384x384, 2052x192x256, 2052x96x256]
  - family: cpu_gemm_stream
    isa: *every_set
    register_tiles: [8x32, 4x64, 4x24, 6x16, 4x8]
    cache_tiles: [32x4224x16, 32x4224x32, 4x12288x8]
  - family: cpu_gemm_dot
    isa: *every_set
    register_tiles: [4x6, 3x4]
    cache_tiles: [32x4224x4096, 32x4224x1024]
  - family: cpu_attention
    isa: *every_set
    register_tiles: [6x64, 8x32, 6x16, 4x8]
    cache_tiles: [256x128, 128x128]
