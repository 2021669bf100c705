format_version: 1
traits:
  skinny_linear:
    uses: cpu_product
    operation: linear
    options: [bias, activation, scales]
    generate: {source: kernels.h, kernel: SkinnyLinear, leaves: Linear}

families:
  cpu_linear:
    uses: [cpu_product, fused_tile, scratch]
    operation: linear
    options: [bias, activation, scales, packed_weight]
    axes:
      dtype: {key: dtypes, words: [fp32, fp16, bf16, int8]}
    values: {operands: offered}
    generate: {source: kernels.h, kernel: FusedLinear}
  cpu_linear_dot:
    uses: [skinny_linear, dot_tile, scratch]
  cpu_linear_stream:
    uses: [skinny_linear, stream_tile, scratch]
  cpu_linear_quantized:
    uses: [cpu_product, register_tile, scratch]
    operation: linear
    options: [bias, activation, scales, packed_weight]
    axes:
      dtype: {key: dtypes, words: [q4, q8]}
    values: {operand: dtype}
    rules:
      operands: {says: the instruction set multiplies bytes, holds: "'int8' in offered"}
      panels:
        says: tiles meet whole panels of 16 columns, and the cache tile's K is whole blocks of 32
        holds: >-
          (columns % 16 == 0 or 16 % columns == 0) and cache[1] % 16 == 0 and cache[2] % 32 == 0
    generate: {source: kernels.h, kernel: QuantizedLinear, leaves: Linear, tile: Quantized, tile_source: tiles.j2}
  cpu_pack_weight:
    uses: cpu
    operation: pack_weight
    options: [bits]
    values: {operands: offered}
    generate: {source: kernels.h, kernel: WeightPacker}

# A wide space to tune from. The rules drop the tiles that an instruction set cannot hold.
spaces:
  - family: cpu_pack_weight
    isa: [avx2, portable]
  - family: cpu_linear
    dtypes: &every_type [fp32, fp16, bf16, int8]
    isa: [avx512, avx512_bf16, avx512_vnni]
    register_tiles: [6x64]
    cache_tiles: &layer_tiles [48x64x512, 48x64x1024, 1026x64x1024, 1026x64x2048, 516x128x512]
  - family: cpu_linear
    dtypes: *every_type
    isa: [avx2, neon, neon_bf16, neon_dot]
    register_tiles: [6x16]
    cache_tiles: *layer_tiles
  - family: cpu_linear
    dtypes: *every_type
    isa: portable
    register_tiles: [4x8]
    cache_tiles: *layer_tiles
  - {family: cpu_linear_dot, isa: [avx512, neon], register_tiles: 4x6, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_dot, isa: [avx2, portable], register_tiles: 3x4, cache_tiles: 8x4224x4096}
  - {family: cpu_linear_stream, isa: avx512, register_tiles: 4x64, cache_tiles: 8x12288x8}
  - {family: cpu_linear_stream, isa: [avx2, neon], register_tiles: 4x24, cache_tiles: 8x12288x8}
  - family: cpu_linear_quantized
    dtypes: [q4, q8]
    isa: [avx512_vnni, avx2, neon_dot, portable]
    register_tiles: [6x64, 4x64, 6x16, 4x16, 2x8]
    cache_tiles: [256x64x512, 256x64x1024, 8x64x8192]
