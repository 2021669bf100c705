# Tiles for narrow layers. The portable one runs on any CPU.
format_version: 1
spaces:
  - family: cpu_gemm_packed
    isa: [avx2, neon]
    register_tiles: [5x16]
    cache_tiles: [120x64x128]
  - family: cpu_gemm_packed
    isa: portable
    register_tiles: [2x8, 3x8]
    cache_tiles: [120x64x128]
