format_version: 1
exceptions:
  - library: tilelib
    type: float64
    reason: Only in the debug build.
