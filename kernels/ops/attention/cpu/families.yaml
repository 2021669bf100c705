format_version: 1
traits:
  cpu_scores:
    uses: cpu
    options: [causal, window, key_range, sabi, bias, softcap, page_table, block_masks]
    axes:
      cache: {key: cache_tiles, sides: QxK}
    values:
      operands: ('fp32', 'bf16')
    generate: {source: kernels.h, leaves: Attention}
  cpu_tiled_scores:
    uses: [cpu_scores, panel_tile, scratch]
    values:
      scratch_floats: 2 * 256 * cache[0] + cache[1] * columns

families:
  cpu_attention:
    uses: cpu_tiled_scores
    operation: attention
    generate: {kernel: ForwardAttention}
  cpu_attention_decode:
    uses: cpu_scores
    operation: attention
    rules:
      few_queries: {says: "the queries fit the smallest block, of 32", holds: "cache[0] <= 32"}
    generate: {kernel: DecodeAttention}
  cpu_attention_backward:
    uses: cpu_tiled_scores
    operation: attention_backward
    generate: {kernel: BackwardAttention}
  cpu_select_blocks:
    uses: cpu_tiled_scores
    operation: select_blocks
    options: [causal, key_range, top_k, keep]
    generate: {kernel: SampledSelection}

# A wide space to tune from. The rules drop the tiles that an instruction set cannot hold.
spaces:
  - family: cpu_attention
    isa: [avx512, avx2, neon, portable, avx512_bf16, neon_bf16]
    register_tiles: [6x64, 8x32, 6x16, 4x8]
    cache_tiles: [256x128, 128x128]
  - {family: cpu_attention_decode, isa: &wide [avx512, avx512_bf16], cache_tiles: [8x64, 16x64, 8x128]}
  - {family: cpu_attention_decode, isa: &narrow [avx2, neon, neon_bf16], cache_tiles: [4x64, 8x64]}
  - {family: cpu_attention_decode, isa: portable, cache_tiles: 4x64}
  - {family: cpu_attention_backward, isa: *wide, register_tiles: 6x64, cache_tiles: &tiles [128x128, 256x128, 128x64]}
  - {family: cpu_attention_backward, isa: *narrow, register_tiles: 6x16, cache_tiles: *tiles}
  - {family: cpu_attention_backward, isa: portable, register_tiles: 4x8, cache_tiles: 128x128}
  - {family: cpu_select_blocks, isa: *wide, register_tiles: 6x64, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: *narrow, register_tiles: 6x16, cache_tiles: 64x128}
  - {family: cpu_select_blocks, isa: portable, register_tiles: 4x8, cache_tiles: 64x128}
