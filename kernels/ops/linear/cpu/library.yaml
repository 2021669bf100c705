# Its kernels in //kernels:cpu. Each tile here is built, tested and timed with no other edit.
# Where several suit a shape equally well, the first is the default.
format_version: 1
spaces:
  - {family: cpu_pack_weight, isa: [avx512, avx2, portable]}

  # The default is the lowest cache tile that holds every row, or else the highest.
  - family: cpu_linear
    dtypes: [fp32, fp16]
    isa: avx512
    register_tiles: [6x64]
    cache_tiles: [48x64x512, 1026x64x1024]
  - family: cpu_linear
    dtypes: bf16
    isa: [avx512_bf16, avx512]
    register_tiles: [6x64]
    cache_tiles: [48x64x1024, 1026x64x2048]
  - family: cpu_linear
    dtypes: int8
    isa: avx512_vnni
    register_tiles: [6x64]
    cache_tiles: [48x64x2048, 1026x64x4096]
  - family: cpu_linear
    dtypes: &every_type [fp32, fp16, bf16, int8]
    isa: avx2
    register_tiles: [1x64]
    cache_tiles: [1x64x512]
  - family: cpu_linear
    dtypes: int8
    isa: [avx2, neon_dot]
    register_tiles: [5x16]
    cache_tiles: [48x64x2048, 1025x64x2048]
  - family: cpu_linear
    dtypes: fp32
    isa: [avx2, neon]
    register_tiles: [6x16]
    cache_tiles: [48x64x512, 1026x48x768]
  - family: cpu_linear
    dtypes: [fp16, bf16]
    isa: [avx2, neon, neon_bf16]
    register_tiles: [6x16]
    cache_tiles: [48x64x512, 516x192x384]  # Wide, since x is widened again for each block.
  - family: cpu_linear
    dtypes: *every_type
    isa: portable
    register_tiles: [4x8]
    cache_tiles: [516x128x256]

  # For a plain weight, these are the default for up to their cache tile's M rows.
  - {family: cpu_linear_dot, isa: [avx512, neon], register_tiles: 4x6, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_dot, isa: avx2, register_tiles: 3x4, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_stream, isa: avx512, register_tiles: 1x128, cache_tiles: 1x12288x12}
  - {family: cpu_linear_stream, isa: avx512, register_tiles: 8x32, cache_tiles: 16x12288x16}
  - {family: cpu_linear_stream, isa: avx2, register_tiles: 1x16, cache_tiles: 1x12288x8}
  - {family: cpu_linear_stream, isa: avx2, register_tiles: 4x24, cache_tiles: 16x12288x16}
  - {family: cpu_linear_stream, isa: neon, register_tiles: 4x16, cache_tiles: 16x12288x16}

  # As above, the default is the lowest cache tile that holds every row. Few rows wait for memory,
  # which is quickest in address order: so they take one panel at a time, and all of its K.
  - {family: cpu_linear_quantized, dtypes: &bits [q4, q8], isa: avx512_vnni, register_tiles: 4x16, cache_tiles: 4x16x16384}
  - {family: cpu_linear_quantized, dtypes: *bits, isa: avx512_vnni, register_tiles: 6x64, cache_tiles: 258x64x1024}
  - {family: cpu_linear_quantized, dtypes: *bits, isa: avx2, register_tiles: 4x16, cache_tiles: [4x16x16384, 256x16x1024]}
  - {family: cpu_linear_quantized, dtypes: *bits, isa: neon_dot, register_tiles: 4x16, cache_tiles: 256x16x1024}
  - {family: cpu_linear_quantized, dtypes: *bits, isa: portable, register_tiles: 2x8, cache_tiles: 256x16x1024}
