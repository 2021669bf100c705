format_version: 1
operations:
  softmax:
    required: {rows: size, columns: size}
