# Its kernels in //kernels:cuda. Each takes one of the `slots` in kernels/BUILD.bazel.
format_version: 1
spaces:
  - &hopper
    family: sm90_gemm
    dtypes: bf16
    layouts: &layouts [[row, row], [row, column]]
    tiles: 128x256x64
    clusters: 2x1
    stages: 4
    schedules: cooperative

  # These fit the 99 KB of shared memory that the smallest GPUs allow.
  - family: sm80_gemm
    dtypes: [bf16, fp16]
    layouts: *layouts
    tiles: 128x128x32
    warp_tiles: 64x64
    stages: 5

  # For products too small to give every multiprocessor a larger tile, and for all of fp16.
  # An sm90 GEMM takes about a minute and 3.4 GB to compile, so the library has six at most.
  - {<<: *hopper, dtypes: [bf16, fp16], tiles: 128x128x64, clusters: 1x2, stages: 6}

  - family: sm80_skinny
    dtypes: [bf16, fp16]
    layouts: *layouts
    tiles: 16x32x128
    stages: 4

  - family: sm80_simt
    dtypes: fp32
    layouts: *layouts
    tiles: 128x128x8
