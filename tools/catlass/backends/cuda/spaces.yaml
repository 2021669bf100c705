# A wide space to tune from. Validity rules drop what a GPU cannot hold.
format_version: 1
spaces:
  - family: sm80_gemm
    dtypes: &dtypes [bf16, fp16]
    layouts: &layouts [[row, row], [row, column], [column, row], [column, column]]
    tiles: [128x256x32, 256x128x32, 128x128x32, 128x256x64, 128x128x64, 64x128x64, 64x64x64]
    warp_tiles: [64x64, 32x64, 32x32]
    stages: [3, 4, 5]
    alignment: [8, 2]
  - family: sm80_attention
    dtypes: *dtypes
    head_sizes: [64, 128]
    tiles: [128x64, 128x128, 128x32, 64x64, 64x128]
    warps: [4, 8]
    stages: [2, 3, 4]
  - family: sm90_gemm
    dtypes: *dtypes
    layouts: *layouts
    tiles: [128x256x64, 256x128x64, 128x128x64, 64x256x64, 64x128x64]
    clusters: [2x1, 1x2, 1x1]
    stages: [4, 5, 6]
    schedules: [cooperative, pingpong]
  - family: sm80_skinny
    dtypes: *dtypes
    layouts: [[row, row], [row, column]]
    tiles: [16x32x128, 16x16x256, 16x64x128]
    stages: [3, 4]
  - family: sm80_simt
    dtypes: fp32
    layouts: *layouts
    tiles: [128x128x8, 128x64x16, 64x64x16]
  - family: sm90_attention
    dtypes: *dtypes
    head_sizes: [64, 128]
    tiles: [128x128, 128x64]
    stages: [2, 3, 4]
    schedules: [overlap, serial]
