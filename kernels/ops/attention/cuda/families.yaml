format_version: 1
usual: {sm80: 128x64_warps4_stages3}

traits:
  cuda_attention:
    operation: attention
    options: [causal, window, key_range, sabi, softcap]
    axes:
      head_size: {key: head_sizes, prefix: d}
      tile: {key: tiles, sides: QxK}
    values: {task_bytes: 88}
    rules:
      head_size: {says: the head size is 64 or 128, holds: "head_size in (64, 128)"}
    generate: {host_source: instance.h, description: AttentionInstance}

families:
  # For Ampere and later. A stage holds one tile of K or of V.
  sm80_attention:
    uses: [sm80, cuda_attention]
    axes:
      warps: {prefix: warps}
      stages: {prefix: stages}
    values:
      # A span of keys for each stage, and a walk for each warp.
      small_bytes: stages * 8 + warps * 16 + task_bytes
      shared_bytes: (tile[0] + stages * tile[1]) * head_size * element_bytes + small_bytes
    rules:
      warps:
        says: there are 4 or 8 warps, and each has 16 or 32 of the tile's queries
        holds: warps in (4, 8) and tile[0] in (16 * warps, 32 * warps)
      tile: {says: "the tile has 32, 64 or 128 keys", holds: "tile[1] in (32, 64, 128)"}
      stages: {says: the ring has 2 to 8 stages, holds: 2 <= stages <= 8}
      registers:
        says: the scores and the output fit a thread's registers
        needs: tile[0] * (head_size + tile[1]) // (32 * warps) + 60  # With operands and addresses.
        capacity: thread_registers
        unit: registers
      shared_memory: &shared_memory
        says: Q and the stages fit a block's shared memory
        needs: shared_bytes
        capacity: block_shared_bytes
    generate:
      source: attention_sm80.h
      kernel: Sm80Attention<KW_{upper(dtype)}, {head_size}, {tile}, {warps}, {stages}>

  # For Hopper, on TMA and wgmma. A stage holds one tile of K and one of V.
  sm90_attention:
    uses: [sm90, cuda_attention]
    axes:
      stages: {prefix: stages}
      schedule: {key: schedules, words: [overlap, serial]}
    values:
      # A stage has four barriers and its span of keys. There are five more barriers, and padding.
      small_bytes: stages * 40 + 48 + task_bytes
      shared_bytes: (tile[0] + 2 * stages * tile[1]) * head_size * element_bytes + small_bytes
    rules:
      tile:
        says: the tile has 64 queries for each of two warp groups, and 64 or 128 keys
        holds: tile[0] == 128 and tile[1] in (64, 128)
      stages: {says: the ring has 2 stages or more, holds: stages >= 2}
      shared_memory: *shared_memory
    generate:
      source: attention_sm90.h
      kernel: >-
        Sm90Attention<KW_{upper(dtype)}, {head_size}, {tile}, {stages},
        AttentionSchedule::k{title(schedule)}>

# A wide space to tune from. The rules drop what a GPU cannot hold.
spaces:
  - family: sm80_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: [128x64, 128x128, 128x32, 64x64, 64x128]
    warps: [4, 8]
    stages: [2, 3, 4]
  - family: sm90_attention
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: [128x128, 128x64]
    stages: [2, 3, 4]
    schedules: [overlap, serial]
