format_version: 1
spaces:
  - family: 00_basic_matmul
    arch: AtlasA2
    dtypes: [fp16, fp16, fp16]
    layouts: [RowMajor, RowMajor, RowMajor]
    l1: {m: [32, 48], n: 128, k: 128}
    swizzle: [3, 0]
  - &long
    family: 27_matmul_gelu
    dtypes: [[fp16, fp16, fp16], [bf16, bf16, bf16]]
    layouts: [[RowMajor, ColumnMajor, RowMajor]]
    l1: {m: 64, n: 128, k: "128"}
    l0: {m: 64, k: [32, 64]}
    step: 32
    swizzles: [[3, 1]]
  - {<<: *long, family: 08_grouped_matmul, dtypes: [fp16, fp16, fp16]}
  - {family: cpu_gemm_packed, isa: [avx512, avx2], register_tiles: [8x48, 6x16], cache_tiles: [2052x192x512]}
  - {family: cpu_gemm_stream, isa: neon, register_tiles: [4x8], cache_tiles: [32x4224x16]}
  - {family: cpu_gemm_dot, isa: portable, register_tiles: [3x4], cache_tiles: [32x4224x1024]}
  - {family: cpu_attention, isa: avx2, register_tiles: [6x16], cache_tiles: [128x128]}
  - family: sm80_gemm
    dtypes: [bf16, fp16]
    layouts: [[row, column]]
    tiles: [128x128x32]
    warp_tiles: [64x64]
    stages: [3, 4]
    alignment: [8]
  - {family: sm80_attention, dtypes: bf16, head_sizes: [64], tiles: [128x64], warps: [4], stages: [2]}
  - family: sm90_gemm
    dtypes: [fp16]
    layouts: [[row, row]]
    tiles: [128x128x64]
    clusters: [2x1]
    stages: [4]
    schedules: [cooperative]
