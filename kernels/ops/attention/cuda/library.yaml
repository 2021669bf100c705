# Its kernels in //kernels:cuda. Each takes one of the `slots` in kernels/BUILD.bazel.
format_version: 1
spaces:
  # The smaller tile is for blocks of 64 queries or fewer.
  - &sm80
    family: sm80_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: [128x64, 64x64]
    warps: 4
    stages: 3

  # Two blocks of this fit a multiprocessor with 100 KB of shared memory, as on an L4.
  - {<<: *sm80, head_sizes: 128, tiles: 128x32, stages: 2}

  - family: sm90_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: 128x128
    stages: 2
    schedules: [overlap, serial]
