# The fields of a case, as CaseOf spells them. Selections are checked against these.
format_version: 1
operations:
  gemm:
    required: &product
      m: size
      n: size
      k: size
      A: &operand
        - [fp32, fp16, bf16, int8, u8, int32]
        - [row, column, strided, zN, nZ, zZ, nN, padding_row_major, padding_column_major]
      B: *operand
      C: *operand
    optional: {group_count: size, stack: size}
    as_if_absent: {group_count: 0, stack: 1}
    input_dtype: A
    lengths: [m]
    tiled: [m, n, k]
  grouped_matmul:
    required: {<<: *product, groups: size}
    lengths: [m]
    fixed: [n, k, groups]
