# What the CUDA families share. The limits are an A100's and an H100's; the library checks the GPU's.
format_version: 1
traits:
  cuda:
    input_dtype: dtype
    axes:
      dtype: {key: dtypes, words: [bf16, fp16]}
    values:
      element_bytes: 2
      thread_registers: 255
  sm80:
    uses: cuda
    arch: sm80
    values: {block_shared_bytes: 163 * 1024}
  sm90:
    uses: cuda
    arch: sm90
    values: {block_shared_bytes: 227 * 1024}
