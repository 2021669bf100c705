# Emulated beside the library's own kernels: the ends of what the rules allow.
format_version: 1
spaces:
  - {family: sm80_attention, dtypes: bf16, head_sizes: 128, tiles: 128x128, warps: 8, stages: 4}
  - {family: sm80_attention, dtypes: fp16, head_sizes: 64, tiles: 256x32, warps: 8, stages: 2}
  - {family: sm80_attention, dtypes: fp16, head_sizes: 64, tiles: 64x32, warps: 4, stages: 7}
  - {family: sm90_attention, dtypes: bf16, head_sizes: 128, tiles: 128x64, stages: 3, schedules: overlap}
  - {family: sm80_skinny, dtypes: fp16, layouts: [row, row], tiles: 16x16x256, stages: 2}
  - {family: sm80_simt, dtypes: fp32, layouts: [column, row], tiles: 128x64x16}
