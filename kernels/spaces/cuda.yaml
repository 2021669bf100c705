# With cuda_more.yaml, the kernels of //kernels:cuda. Other projects' builds count their `slots` by
# this file, so add to that one.
format_version: 1
spaces:
  - family: sm90_gemm
    dtypes: bf16
    layouts: [[row, row], [row, column]]
    tiles: 128x256x64
    clusters: 2x1
    stages: 4
    schedules: cooperative

  # These fit the 99 KB of shared memory that the smallest GPUs allow.
  - family: sm80_gemm
    dtypes: [bf16, fp16]
    layouts: [[row, row], [row, column]]
    tiles: 128x128x32
    warp_tiles: 64x64
    stages: 5

  # The smaller tile is for blocks of 64 queries or fewer.
  - family: sm80_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: [128x64, 64x64]
    warps: 4
    stages: 3
