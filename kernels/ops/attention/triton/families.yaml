# A task has a tile's first side in rows of its own, and meets the second side of the others in each
# step. In the backward, the rows of its own are queries in one function and keys in another.
format_version: 1
usual: {triton: gfx942_bf16_d128_128x64}

traits:
  triton_attention:
    operation: attention
    input_dtype: dtype
    options: [causal, window, key_range, sabi]
    naming: [chip]
    axes:
      dtype: {key: dtypes, words: [bf16, fp16]}
      head_size: {key: head_sizes, prefix: d}
      tile: {key: tiles, sides: QxK}
    values:
      scores: tile[0] * tile[1]
      output: tile[0] * head_size
      key_bytes: 2 * tile[1] * head_size
      general: 0
      backward: 0
    generate:
      host_source: launch.h
      kernel: Forward
      arguments: KW_{upper(dtype)}, {head_size}, {tile}, {shared_bytes}
      functions: forward.attend
      helpers: survey.survey_queries, forward.attend MENDS=1
      example: >-
        q,k,v,out,d_out,d_q,d_k,d_v=*{dtype} lse,d_lse,delta,norm,logs,parts=*fp32 scale=fp32
        sabi=*i16 key_range,firsts,ends,plans,lists=*i32 bias_column,mask_column=1 MENDS=0
        SPLITS=64 TILE={tile[0]} STEP={tile[1]} HEAD={head_size} VECTOR={vector} tasks={tasks}
        bias={'*fp32' if general else 'null'} softcap={'fp32' if general else 'null'}
        index,numbers,table={'*i32' if general else 'null'} mask={'*i8' if general else 'null'}
  # The other options take more registers and memory, and so smaller tiles.
  triton_general:
    options: [causal, window, key_range, sabi, softcap, bias, block_masks, page_table]
    values: {general: 1}
  triton_decode:
    uses: triton_general
    generate:
      kernel: Decode
      functions: forward.attend out=*fp32
      helpers: survey.survey_queries, forward.attend out=*fp32 MENDS=1, forward.merge
  triton_backward:
    operation: attention_backward
    values: {backward: 1}
    generate:
      kernel: Backward
      functions: backward.of_queries, backward.of_keys
      helpers: >-
        survey.survey_queries, survey.survey_keys, survey.transpose, backward.of_queries MENDS=1,
        backward.of_keys MENDS=1

  triton_on_gpus:
    uses: triton_attention
    arch: triton
    axes:
      chip: {key: chips, words: [chips]}
      warps: {prefix: warps}
      stages: {prefix: stages}
    values:
      vector: 8
      tasks: "'null'"
      on_amd: chip not in ('sm80', 'sm90')
      own_bytes: 2 * output * (1 + backward)
      step_bytes: 2 * key_bytes + 4 * scores * general
      passing_bytes: (2 + 2 * backward + 4 * general) * scores + 2048
      shared_bytes: >-
        max(own_bytes, (stages - (chip != 'gfx950')) * step_bytes * 9 // 8 + 2 * scores) if on_amd
        else own_bytes + (stages - (chip == 'sm80')) * step_bytes + passing_bytes
    rules:
      head_size:
        says: the head size is 64, 128 or 256; smaller heads are padded
        holds: head_size in (64, 128, 256)
      tile:
        says: each side of the tile is 16, 32, 64 or 128
        holds: tile[0] in (16, 32, 64, 128) and tile[1] in (16, 32, 64, 128)
      warps: {says: there are 4 or 8 warps, holds: "warps in (4, 8)"}
      stages: {says: there are 2 or 3 stages, holds: "stages in (2, 3)"}
      shared_memory:
        says: the tiles fit the chip's shared memory
        needs: shared_bytes
        holds: shared_bytes <= 1024 * shared_kib_of[chip]

  # The formulas count the large buffers that bishengir-compile keeps alive together. Those of UB are
  # estimates, so the rules let through only tiles on which a test compares them with it.
  triton_on_ascend:
    uses: triton_attention
    values:
      vector: 1
      tasks: "'i32'"
      shared_bytes: 0
      # Q and the weights have the shapes of the two products. V takes the place of K.
      l1_needed: 2 * (scores + output) + key_bytes
    rules:
      ub: {says: the scores and the output fit UB, needs: ub_needed, capacity: ub_bytes}
      l1: {says: "Q, the weights, and K or V fit L1", needs: l1_needed, capacity: 512 * 1024}
      l0c: {says: each product fits L0C, needs: "4 * max(scores, output)", capacity: l0c_bytes}
      double_buffering:
        says: the second buffers fit L1, or the compiler would drop them
        # K and V, which take turns, get by with three.
        needs: l1_needed if buffers == 1 else 2 * l1_needed + key_bytes
        capacity: 512 * 1024
  triton_on_a2:
    uses: triton_on_ascend
    arch: triton910b
    axes:
      buffers: {prefix: buffers, default: 2}
    values:
      chip: "'triton910b'"
      ub_bytes: 192 * 1024
      l0c_bytes: 128 * 1024
      # Two vector cores share the queries. The softmax and the rescaling each take four tiles.
      ub_needed: (4 * max(scores, output) + min(scores, output)) * 4 // 2
    rules:
      head_size:
        says: the head size is 64, 128, 256 or 512; smaller heads are padded
        holds: head_size in (64, 128, 256, 512)
      tile:
        says: the tile has 16, 32, 64, 128 or 256 queries, and 64, 128, 256 or 512 keys
        holds: tile[0] in (16, 32, 64, 128, 256) and tile[1] in (64, 128, 256, 512)
      buffers: {says: buffers is 1 or 2, holds: buffers <= 2}
  # Gathered pages, a bias and the gradients pass through UB too.
  triton_small_on_a2:
    uses: triton_on_a2
    rules:
      head_size:
        says: the head size is 64 or 128; smaller heads are padded
        holds: head_size in (64, 128)
      tile:
        says: the tile has 16 or 32 queries, or in the backward 64 too, and 64 keys
        holds: tile[0] in (16, 32, 32 + 32 * backward) and tile[1] == 64

families:
  triton_attention: {uses: triton_on_gpus}
  triton_attention_general: {uses: [triton_on_gpus, triton_general]}
  triton_attention_decode: {uses: [triton_on_gpus, triton_decode]}
  triton_attention_backward: {uses: [triton_on_gpus, triton_backward]}
  triton_attention_backward_general: {uses: [triton_on_gpus, triton_general, triton_backward]}

  triton910b_attention: {uses: triton_on_a2}
  triton910b_attention_general: {uses: [triton_small_on_a2, triton_general]}
  triton910b_attention_decode: {uses: [triton_small_on_a2, triton_decode]}
  triton910b_attention_backward_general: {uses: [triton_small_on_a2, triton_general, triton_backward]}

  triton950_attention:
    uses: triton_on_ascend
    arch: triton950
    axes:
      buffers: {prefix: buffers, default: 1}
    values:
      chip: "'triton950'"
      ub_bytes: 248 * 1024
      l0c_bytes: 256 * 1024
      # Its vector functions are fused, and keep two tiles of each product.
      ub_needed: 2 * (scores + output) * 4
    rules:
      head_size:
        says: the head size is 64 or 128; smaller heads are padded
        holds: head_size in (64, 128)
      tile:
        says: the tile has 64 or 128 queries, and 64, 128 or 256 keys
        holds: tile[0] in (64, 128) and tile[1] in (64, 128, 256)
      buffers: {says: buffers is 1, holds: buffers == 1}

# Wide spaces to tune from. The rules drop what does not fit.
spaces:
  - family: triton_attention
    chips: [gfx90a, gfx942, gfx950, sm80, sm90]
    dtypes: [bf16, fp16]
    head_sizes: [64, 128]
    tiles: [128x64, 128x128, 128x32, 64x64]
    warps: [8, 4]
    stages: [2, 3]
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
