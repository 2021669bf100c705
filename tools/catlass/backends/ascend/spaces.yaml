# The spaces that CATLASS's own generator ships, in its order.
format_version: 1
usual: {a2: 00_basic_matmul}
spaces:
  - family: 00_basic_matmul
    dtypes: &fp16 [fp16, fp16, fp16]
    layouts: &rows [RowMajor, RowMajor, RowMajor]
    l1: {m: [32, 128], n: [128, 256], k: [128, 256]}
    swizzle: [3, 0]
  - &grouped
    family: 02_grouped_matmul_slice_m
    dtypes: *fp16
    layouts: [ColumnMajor, RowMajor, RowMajor]
    l1: {m: [128, 256], n: [128, 256], k: [128, 256]}
    swizzle: [3, 1]
  - &optimized
    family: 06_optimized_matmul_padding_ab
    dtypes: *fp16
    layouts: *rows
    l1: {m: [32, 256], n: [128, 256], k: [128, 256]}
    swizzle: [3, 0]
  - {<<: *optimized, family: 06_optimized_matmul_padding_a_only}
  - {<<: *optimized, family: 06_optimized_matmul_padding_b_only}
  - {<<: *optimized, family: 06_optimized_matmul_without_padding}
  - {<<: *grouped, family: 08_grouped_matmul}
  - family: 12_quant_matmul
    dtypes: [int8, int8, fp16]
    layouts: [ColumnMajor, ColumnMajor, RowMajor]
    l1: {m: [128, 256], n: [128, 512], k: [128, 512]}
    step: 32
    swizzle: [3, 1]
  - family: 27_matmul_gelu
    dtypes: *fp16
    layouts: *rows
    l1: {m: [64, 320], n: [128, 256], k: [64, 256]}
    l0: {k: [32, 128]}
    swizzle: [3, 0]
  - family: 43_ascend950_basic_matmul
    dtypes: [fp32, fp32, fp32]
    layouts: *rows
    l1: {m: [128, 256], n: [128, 256], k: [128, 256]}
    swizzle: [3, 1]
