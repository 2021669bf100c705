format_version: 1
families:
  cpu_softmax:
    uses: cpu
    operation: softmax
    options: []  # It has not learnt `temperature`.
    axes:
      rows_in_task: {prefix: rows}
    rules:
      task: {says: a task has at most 64 rows, holds: rows_in_task <= 64}
    generate: {source: kernels.h, kernel: "PlainSoftmax<{rows_in_task}>"}
spaces:
  - {family: cpu_softmax, isa: portable, rows_in_task: [1, 4, 16, 64, 256]}
