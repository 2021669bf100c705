format_version: 1
spaces:
  - {family: cpu_softmax, isa: portable, rows_in_task: [4, 16]}
