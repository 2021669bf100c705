# The kernels of //kernels:npu: a small sample of every family, with each dtype, layout and swizzle
# direction somewhere in it.
format_version: 1
spaces:
  - family: 00_basic_matmul
    dtypes: [[fp16, fp16, fp16], [bf16, bf16, bf16], [fp32, fp32, fp32], [int8, int8, int32]]
    layouts: &rows [RowMajor, RowMajor, RowMajor]
    l1: {m: 64, n: 128, k: 128}
    swizzle: [3, 0]
  - family: 00_basic_matmul
    dtypes: &fp16 [fp16, fp16, fp16]
    layouts: [*rows, [ColumnMajor, ColumnMajor, RowMajor], [zN, nZ, RowMajor]]
    l1: &large {m: 128, n: 256, k: 256}
    swizzle: [3, 1]
  - &grouped
    family: 02_grouped_matmul_slice_m
    dtypes: *fp16
    layouts: [*rows, [ColumnMajor, RowMajor, RowMajor]]
    l1: *large
    swizzle: [3, 1]
  - &optimized
    family: 06_optimized_matmul_padding_ab
    dtypes: *fp16
    layouts: [*rows, [ColumnMajor, ColumnMajor, RowMajor]]
    l1: *large
    swizzle: [3, 0]
  - {<<: *optimized, family: 06_optimized_matmul_padding_a_only}
  - {<<: *optimized, family: 06_optimized_matmul_padding_b_only}
  - {<<: *optimized, family: 06_optimized_matmul_without_padding}
  - {<<: *grouped, family: 08_grouped_matmul}
  - family: 12_quant_matmul
    dtypes: [[int8, int8, fp16], [int8, int8, bf16]]
    layouts: [ColumnMajor, ColumnMajor, RowMajor]
    l1: {m: 128, n: 256, k: 512}
    swizzle: [3, 1]
  - family: 27_matmul_gelu
    dtypes: [*fp16, [bf16, bf16, bf16]]
    layouts: *rows
    l1: {m: 128, n: 256, k: 208}
    l0: {k: 48}
    swizzle: [3, 0]
  - family: 43_ascend950_basic_matmul
    dtypes: [[fp32, fp32, fp32], *fp16]
    layouts: *rows
    l1: {m: 256, n: 256, k: 128}
    swizzle: [3, 1]
