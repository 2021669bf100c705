# Its kernels in //kernels:cpu. Each tile here is built, tested and timed with no other edit.
# Where several suit a shape equally well, the first is the default.
format_version: 1
spaces:
  - family: cpu_attention
    isa: &wide [avx512, avx512_bf16]
    register_tiles: [6x64, 8x32]
    cache_tiles: [256x128]
  - family: cpu_attention
    isa: &narrow [avx2, neon, neon_bf16]
    register_tiles: [6x16]
    cache_tiles: [256x128]
  - family: cpu_attention
    isa: portable
    register_tiles: [4x8]
    cache_tiles: [256x128]

  # A decode kernel is the default for up to its cache tile's queries.
  - {family: cpu_attention_decode, isa: *wide, cache_tiles: 12x128}
  - {family: cpu_attention_decode, isa: *narrow, cache_tiles: 6x128}
  - {family: cpu_attention_decode, isa: portable, cache_tiles: 4x64}

  - {family: cpu_attention_backward, isa: *wide, register_tiles: 6x64, cache_tiles: 128x128}
  - {family: cpu_attention_backward, isa: *narrow, register_tiles: 6x16, cache_tiles: 128x128}
  - {family: cpu_attention_backward, isa: portable, register_tiles: 4x8, cache_tiles: 128x128}

  - {family: cpu_select_blocks, isa: *wide, register_tiles: 6x64, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: *narrow, register_tiles: 6x16, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: portable, register_tiles: 4x8, cache_tiles: 64x128}
