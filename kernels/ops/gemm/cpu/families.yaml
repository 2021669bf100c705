format_version: 1
traits:
  cpu_product:
    uses: cpu
    axes:
      cache: {key: cache_tiles, sides: MxNxK}
    values:
      scratch_floats: cache[0] * (cache[2] + cache[1])
  fused_tile:
    uses: register_tile
    values: {operand: dtype}
    rules:
      panels:
        says: tiles meet whole panels of 16 columns, and the cache tile's K divides by 4
        holds: >-
          (columns % 16 == 0 or 16 % columns == 0) and cache[1] % 16 == 0 and cache[2] % 4 == 0
    generate: {tile: Fused, tile_source: tiles.j2}
  tiny_tile:
    uses: register_tile
    rules:
      one_vector: {says: the register tile is one vector wide, holds: vectors == 1}
    generate: {tile: Tiny, tile_source: tiles.j2}
  stream_tile:
    uses: register_tile
    generate: {tile: Stream, tile_source: tiles.j2}
  dot_tile:
    uses: register_tile
    values: {tile_lanes: 1}  # Each column has an accumulator of its own.
    generate: {tile: Dot, tile_source: tiles.j2}

  cpu_gemm:
    uses: cpu_product
    operation: gemm
    options: [alpha, beta, stack]
    generate: {source: kernels.h}
  # For row-major fp32: two FMA units, and 16 bytes a cycle from beyond the L2 cache.
  cpu_gemm_cost:
    estimate:
      passes_over_c: 1
      padded_n: round_up(n, columns)
      tiles: ceil_div(m, rows) * ceil_div(n, columns)
      steps: tiles * ceil_div(k, cache[2]) * rows * vectors
      bytes_moved: 4 * (m * k + k * n * ceil_div(m, cache[0]) + m * n * passes_over_c)
      padding_waste: 1 - n / padded_n
      occupancy: tiles / round_up(tiles, cores)
      cost: (m * padded_n * k / (2 * lanes) + bytes_moved / 16 + 2 * steps) / occupancy

families:
  cpu_gemm_packed:
    uses: [cpu_gemm, panel_tile, scratch, cpu_gemm_cost]
    ranked: true
    values:
      scratch_floats: cache[2] * (cache[0] + cache[1])
    estimate:
      passes_over_c: 2 * ceil_div(k, cache[2]) - 1
      padded_n: round_up(n, lanes)
    generate: {kernel: PackedGemm}
  cpu_gemm_stream:
    uses: [cpu_gemm, stream_tile, scratch, cpu_gemm_cost]
    ranked: true
    generate: {kernel: StreamGemm}
  cpu_gemm_dot:
    uses: [cpu_gemm, dot_tile, scratch, cpu_gemm_cost]
    generate: {kernel: DotGemm}
  cpu_gemm_tiny:
    uses: [cpu_gemm, tiny_tile, scratch]
    generate: {kernel: TinyGemm}
  cpu_gemm_fused:
    uses: [cpu_gemm, fused_tile, scratch]
    axes:
      dtype: {key: dtypes, words: [fp32, fp16, bf16]}
    values:
      operands: ('fp32', 'fp16', 'bf16')
    generate: {kernel: FusedGemm}
  cpu_grouped_matmul:
    uses: cpu
    operation: grouped_matmul
    generate: {source: kernels.h, kernel: EachGroup}

# A wide space to tune from. The rules drop the tiles that an instruction set cannot hold.
spaces:
  - family: cpu_gemm_packed
    isa: &fp32_sets [avx512, avx2, neon, portable]
    register_tiles: [6x64, 8x48, 12x32, 4x24, 6x16, 8x12, 4x8]
    cache_tiles: [2052x192x512, 2052x384x384, 2052x192x256, 2052x96x256]
  - family: cpu_gemm_stream
    isa: *fp32_sets
    register_tiles: [8x32, 4x64, 4x24, 6x16, 4x8]
    cache_tiles: [32x4224x16, 32x4224x32, 4x12288x8]
  - family: cpu_gemm_dot
    isa: *fp32_sets
    register_tiles: [4x6, 3x4]
    cache_tiles: [32x4224x4096, 32x4224x1024]
  - family: cpu_gemm_tiny
    isa: [avx512, avx2, neon, portable]
    register_tiles: [8x16, 8x8, 8x4]
    cache_tiles: [32x32x32]
  - family: cpu_grouped_matmul
    isa: portable
  - family: cpu_gemm_fused
    dtypes: bf16
    isa: avx512_bf16
    register_tiles: [6x64]
    cache_tiles: [1026x256x512, 1026x128x1024]
