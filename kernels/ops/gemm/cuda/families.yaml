format_version: 1
usual:
  sm80: row_*_128x128x32_warp64x64_stages5_align8
  sm90: bf16_row_*_128x256x64_cluster2x1_stages4

traits:
  # Each instance is also a kernel of `linear`.
  cuda_gemm:
    operation: gemm
    also_serves: [linear]
    options: [alpha, beta, stack, bias, activation]
    ranked: true
    axes:
      layouts: {words: [row, column], noun: layout, of: "A, B"}
      tile: {key: tiles, sides: MxNxK}
    generate: {host_source: instance.h, description: GemmInstance}

  # Waves of tiles, each bound by products or by loads. A cluster loads what it shares once. The
  # rates are round figures for one multiprocessor, not measurements.
  cuda_gemm_cost:
    values: {alignment: 8, cluster: "(1, 1)"}
    estimate:
      takes: >-
        (k if layouts[0] == 'row' else m) % alignment == 0
        and (n if layouts[1] == 'row' else k) % alignment == 0 and n % alignment == 0
      products_per_cycle: 1024
      bytes_per_cycle: 40
      load_cycles: 600
      tiles: >-
        ceil_div(m, tile[0] * cluster[0]) * ceil_div(n, tile[1] * cluster[1]) * cluster[0] * cluster[1]
      volume: tile[0] * tile[1] * tile[2]
      steps: ceil_div(k, tile[2])
      step_bytes: element_bytes * tile[2] * (tile[0] // cluster[1] + tile[1] // cluster[0])
      step_cycles: >-
        max(volume / products_per_cycle + step_bytes / bytes_per_cycle / 8,
        step_bytes / bytes_per_cycle, load_cycles / (stages - 1))
      waves: ceil_div(tiles, cores)
      epilogues: waves
      bytes_moved: tiles * steps * step_bytes + element_bytes * m * n
      padding_waste: 1 - m * n * k / (tiles * volume * steps)
      occupancy: tiles / round_up(tiles, cores)
      cost: >-
        waves * steps * step_cycles + epilogues * element_bytes * tile[0] * tile[1] / bytes_per_cycle

families:
  # CUTLASS's multi-stage GEMM, for Ampere and later.
  sm80_gemm:
    uses: [sm80, cuda_gemm, cuda_gemm_cost]
    axes:
      warp_tile: {key: warp_tiles, sides: MxN, prefix: warp}
      stages: {prefix: stages}
      alignment: {prefix: align, default: 8}
    values:
      warp_sums: warp_tile[0] * warp_tile[1]
      warp_edge: warp_tile[0] + warp_tile[1]
      # The epilogue reuses this memory, and needs less.
      shared_bytes: stages * (tile[0] + tile[1]) * tile[2] * element_bytes
    rules:
      tile:
        says: the tile's M and N are 64, 128 or 256, and its K is 32 or 64
        holds: tile[0] in (64, 128, 256) and tile[1] in (64, 128, 256) and tile[2] in (32, 64)
      registers:
        says: a warp tile's accumulators and operands fit a thread's registers
        needs: warp_sums // 32 + warp_edge // 2 + 40  # Two steps of both operands, and addresses.
        capacity: thread_registers
        unit: registers
      warps:
        says: the warp tile's sides are 32 or 64, and 4 or 8 warp tiles make up the tile
        holds: >-
          warp_tile[0] in (32, 64) and warp_tile[1] in (32, 64)
          and tile[0] * tile[1] / warp_sums in (4, 8)
      stages: {says: cp.async needs 3 stages or more, holds: stages >= 3}
      shared_memory: &shared_memory
        says: the stages fit a block's shared memory
        needs: shared_bytes
        capacity: block_shared_bytes
      alignment: {says: "cp.async moves 2, 4 or 8 elements", holds: "alignment in (2, 4, 8)"}
    estimate:
      # Small warp tiles read shared memory more often, and narrow copies take more instructions.
      products_per_cycle: 1024 * warp_sums / (warp_sums + 4 * warp_edge) * (alignment + 8) / 16
    generate:
      source: gemm_sm80.h
      kernel: >-
        Sm80Gemm<KW_{upper(dtype)}, Layout::k{title(layouts[0])}, Layout::k{title(layouts[1])},
        {tile}, {warp_tile}, {stages}, {alignment}>

  # Ours, for few rows.
  sm80_skinny:
    uses: [sm80, cuda_gemm, cuda_gemm_cost]
    axes:
      stages: {prefix: stages}
    values:
      lines: tile[0] + (tile[2] if layouts[1] == 'row' else tile[1])  # Each is padded by 8.
      shared_bytes: stages * ((tile[0] + tile[1]) * tile[2] + lines * 8) * element_bytes
    rules:
      layouts: {says: A is row-major, holds: "layouts[0] == 'row'"}
      tile:
        says: the tile's M is 16, its N is 16, 32 or 64, and its K is 128 or 256
        holds: tile[0] == 16 and tile[1] in (16, 32, 64) and tile[2] in (128, 256)
      stages: {says: the ring has 2 stages or more, holds: stages >= 2}
      shared_memory: *shared_memory
    generate:
      source: gemm_skinny.h
      kernel: >-
        SkinnyGemm<KW_{upper(dtype)}, Layout::k{title(layouts[0])}, Layout::k{title(layouts[1])},
        {tile}, {stages}>

  # Ours, in true fp32, without tensor cores.
  sm80_simt:
    uses: [sm80, cuda_gemm]
    axes:
      dtype: {key: dtypes, words: fp32}
    values:
      shared_bytes: 2 * (tile[0] + tile[1] + 2 * 4) * tile[2] * 4  # Two stages, with padded lines.
    rules:
      tile:
        says: the tile's M and N are 64 or 128, and its K is 8 or 16
        holds: tile[0] in (64, 128) and tile[1] in (64, 128) and tile[2] in (8, 16)
    generate:
      source: gemm_simt.h
      kernel: >-
        SimtGemm<KW_{upper(dtype)}, Layout::k{title(layouts[0])}, Layout::k{title(layouts[1])},
        {tile}>

  # CUTLASS's warp-specialised GEMM, for Hopper.
  sm90_gemm:
    uses: [sm90, cuda_gemm, cuda_gemm_cost]
    axes:
      cluster: {key: clusters, sides: MxN, prefix: cluster}
      stages: {prefix: stages}
      schedule: {key: schedules, words: [cooperative, pingpong]}
    values:
      warp_groups: 2 if schedule == 'cooperative' else 1  # Each takes rows in bands of 64.
      leaving: 4 * 64 * warp_groups * 32  # Up to four 32-column pieces of C.
      barrier_bytes: 2048  # With the padding that aligns the tiles.
      shared_bytes: (stages * (tile[0] + tile[1]) * tile[2] + leaving) * element_bytes + barrier_bytes
    rules:
      tile:
        says: the tile's M and N are 64, 128 or 256
        holds: tile[0] in (64, 128, 256) and tile[1] in (64, 128, 256)
      alignment:
        says: the tile's K is 64 or 128, to fill the 128-byte lines that TMA swizzles
        holds: tile[2] in (64, 128)
      schedule:
        says: a cooperative tile has 64 rows or more for each of its two warp groups
        holds: tile[0] >= 64 * warp_groups
      cluster: {says: the cluster's sides are 1 or 2, holds: max(cluster) <= 2}
      stages: {says: the pipeline has 2 stages or more, holds: stages >= 2}
      registers:
        says: a warp group's accumulators fit its threads' registers
        needs: tile[0] * tile[1] // (128 * warp_groups) + 40  # With addresses.
        capacity: 232
        unit: registers
      shared_memory:
        <<: *shared_memory
        says: the stages and the epilogue fit a block's shared memory
    estimate:
      products_per_cycle: 2048
      epilogues: 1 if schedule == 'pingpong' else waves
    generate:
      source: gemm_sm90.h
      kernel: >-
        Sm90Gemm<KW_{upper(dtype)}, Layout::k{title(layouts[0])}, Layout::k{title(layouts[1])},
        {tile}, {cluster}, {stages}, {title(schedule)}>

# A wide space to tune from. The rules drop what a GPU cannot hold.
spaces:
  - family: sm80_gemm
    dtypes: &dtypes [bf16, fp16]
    layouts: &layouts [[row, row], [row, column], [column, row], [column, column]]
    tiles: [128x256x32, 256x128x32, 128x128x32, 128x256x64, 128x128x64, 64x128x64, 64x64x64]
    warp_tiles: [64x64, 32x64, 32x32]
    stages: [3, 4, 5]
    alignment: [8, 2]
  - family: sm90_gemm
    dtypes: *dtypes
    layouts: *layouts
    tiles: [128x256x64, 256x128x64, 128x128x64, 64x256x64, 64x128x64]
    clusters: [2x1, 1x2, 1x1]
    stages: [4, 5, 6]
    schedules: [cooperative, pingpong]
  - family: sm80_skinny
    dtypes: *dtypes
    layouts: [[row, row], [row, column]]
    tiles: [16x32x128, 16x16x256, 16x64x128]
    stages: [3, 4]
  - family: sm80_simt
    dtypes: fp32
    layouts: *layouts
    tiles: [128x128x8, 128x64x16, 64x64x16]
