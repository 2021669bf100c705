# The kernels of //kernels:npu_attention. Each needs one of the `slots` in kernels/BUILD.bazel.
format_version: 1
spaces:
  # For each head size, the tile with the most queries that keeps its double buffering.
  - &a2
    family: triton910b_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: 128x128
  - {<<: *a2, head_sizes: 256, tiles: 64x128}
  - {<<: *a2, head_sizes: 512, tiles: 32x128}

  - family: triton950_attention
    dtypes: [bf16, fp16]
    head_sizes: 128
    tiles: 64x128
