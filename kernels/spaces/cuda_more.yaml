# With cuda.yaml, the kernels of //kernels:cuda. Each needs one of the `slots` in kernels/BUILD.bazel.
format_version: 1
spaces:
  # For products too small to give every multiprocessor a larger tile, and for all of fp16.
  # An sm90 GEMM takes about a minute and 3.4 GB to compile, so the library has six at most.
  - family: sm90_gemm
    dtypes: [bf16, fp16]
    layouts: &layouts [[row, row], [row, column]]
    tiles: 128x128x64
    clusters: 1x2
    stages: 6
    schedules: cooperative

  - family: sm80_skinny
    dtypes: [bf16, fp16]
    layouts: *layouts
    tiles: 16x32x128
    stages: 4

  - family: sm80_simt
    dtypes: fp32
    layouts: *layouts
    tiles: 128x128x8

  # Two blocks of this fit a multiprocessor with 100 KB of shared memory, as on an L4.
  - family: sm80_attention
    dtypes: [bf16, fp16]
    head_sizes: 128
    tiles: 128x32
    warps: 4
    stages: 2

  - family: sm90_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: 128x128
    stages: 2
    schedules: [overlap, serial]
