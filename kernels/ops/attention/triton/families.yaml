# The tiles of kernel.py, and what they need of a core's memories, whose sizes are the compiler's.
#
# The formulas count the large buffers that bishengir-compile keeps alive together. Those of UB are
# estimates, so the `tile` rule lets through only the tiles on which a test compares them with it.
format_version: 1
traits:
  triton_attention:
    operation: attention
    options: [causal, window, key_range, sabi]
    input_dtype: dtype
    axes:
      dtype: {key: dtypes, words: [bf16, fp16]}
      head_size: {key: head_sizes, prefix: d}
      tile: {key: tiles, sides: QxK}
    values:
      scores: tile[0] * tile[1]
      output: tile[0] * head_size
      key_bytes: 2 * tile[1] * head_size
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

families:
  triton910b_attention:
    uses: triton_attention
    arch: triton910b
    axes:
      buffers: {prefix: buffers, default: 2}
    values:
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

  triton950_attention:
    uses: triton_attention
    arch: triton950
    axes:
      buffers: {prefix: buffers, default: 1}
    values:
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

# Every tile that the rules were compared with the compiler on. They drop what does not fit.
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
