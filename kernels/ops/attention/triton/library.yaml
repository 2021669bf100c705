# The kernels of libkernelworks_triton.so. None spills a vector register.
format_version: 1
spaces:
  - &gpus
    family: triton_attention
    chips: [gfx90a, gfx942, gfx950, sm80, sm90]
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: 128x64
    warps: 8
    stages: 2
  - {<<: *gpus, family: triton_attention_decode, tiles: 16x64}

  # With four warps, a thread of AMD's has twice the registers.
  - &amd
    <<: *gpus
    family: triton_attention_general
    chips: [gfx90a, gfx942, gfx950]
    tiles: 64x32
    warps: 4
  - {<<: *amd, family: triton_attention_backward}
  - {<<: *amd, family: triton_attention_backward_general, tiles: 64x16}
  - &nvidia {<<: *gpus, family: triton_attention_general, chips: [sm80, sm90], tiles: 128x32}
  - {<<: *nvidia, family: triton_attention_backward, tiles: 128x16}
  - {<<: *nvidia, family: triton_attention_backward_general, tiles: 32x32}

  # For each head size, the tile with the most queries that keeps its double buffering.
  - &a2
    family: triton910b_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: 128x128
  - {<<: *a2, head_sizes: 256, tiles: 64x128}
  - {<<: *a2, head_sizes: 512, tiles: 32x128}
  - {<<: *a2, family: triton910b_attention_general, head_sizes: 128, tiles: 32x64}
  - {<<: *a2, family: triton910b_attention_decode, head_sizes: 128, tiles: 16x64}
  - {<<: *a2, family: triton910b_attention_backward_general, head_sizes: 128, tiles: 64x64}

  - family: triton950_attention
    dtypes: [bf16, fp16]
    head_sizes: 128
    tiles: 64x128
