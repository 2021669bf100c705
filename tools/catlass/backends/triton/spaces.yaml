# Every tile that the rules were compared with the compiler on. They drop what does not fit.
format_version: 1
spaces:
  - family: triton910b_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128, 256, 512]
    tiles: [
      16x64, 16x128, 16x256, 16x512, 32x64, 32x128, 32x256, 32x512, 64x64, 64x128, 64x256, 64x512,
      128x64, 128x128, 128x256, 128x512, 256x64, 256x128, 256x256, 256x512,
    ]
    buffers: [2, 1]
  - family: triton950_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: [64x64, 64x128, 64x256, 128x64, 128x128, 128x256]
