# What kernels/ops.yaml does not use of the language, and names that generated locals also want.
format_version: 1
namespace: fixture
operators:
  - func: >-
      repeat(Tensor points, int count, Tensor? shift=None, *, bool extras=True)
      -> (Tensor out, Tensor axes, Tensor caller)
    tensors:
      points: {shape: "(..., 3)", dtype: float64}
      shift: {shape: "(..., 3)", dtype: points}
      out: {shape: "(..., count, 3)", dtype: points}
      axes: {shape: (), dtype: int64}
      caller: {shape: (2), dtype: int8, when: extras}
    dispatch: {cpu: Repeat}

  - func: >-
      echo(Tensor self, int[] shapes=[1, -2], int[3] launch=7, float real=2, float? maybe=None,
      str text="a\"b\\", *, int[2]? pair=None, int last) -> Tensor out
    doc: 'Quotes """ and \N{escapes} stay text. Größe"'
    tensors:
      self: {shape: (), dtype: bool}
      out: {shape: (64), dtype: uint8}
    dispatch: {cpu: Echo}

  - func: old(Tensor self) -> Tensor out
    deprecated: use "echo" 100%s of the time
    tensors:
      self: {shape: (...), dtype: [int32, float32]}
      out: {shape: (...), dtype: self}
    dispatch: {cpu: Old}

  - func: gpu_only(Tensor self) -> Tensor out
    tensors:
      self: {shape: (n), dtype: float32}
      out: {shape: (n), dtype: self}
    dispatch: {cuda: Old}

  - func: exponential(Tensor x) -> Tensor out
    tensors:
      x: {shape: (n), dtype: float64, contiguous: all}
      out: {shape: (n), dtype: x}
    dispatch: {cpu: Exponential}
    backward: {function: gradients.exponential, saves: [out]}

  - func: add(Tensor x, Tensor y, Tensor z) -> Tensor out
    tensors:
      x: {shape: "(..., rows, n)", dtype: float64, contiguous: all}
      y: {shape: "(..., rows, n)", dtype: x, contiguous: all}
      z: {shape: "(rows|1, n|1)", dtype: x, contiguous: rows}
      out: {shape: "(..., rows, n)", dtype: x, aligned: true}
    dispatch: {cpu: Add}
    autocast: mixed

  - func: >-
      shapes(Tensor grid, Tensor shared, *, str order="rc", int[2] block=[2, 3], str kind="int32",
      int?[]? gaps=None) -> (Tensor out, Tensor seen)
    tensors:
      grid:
        shape:
          order=rc: (rows, columns)
          order=cr: (columns, rows)
        packed: (1, rows+2, columns)
        dtype: float64
        contiguous: rows
      shared: {shape: "(rows|1, columns|1)", dtype: [grid, bool]}
      out:
        shape: (rows/block[0], columns+1)
        dtype: {kind: [int32, int64]}
      seen: {shape: (4), dtype: int64}
    dispatch: {cpu: Shapes}
    backward: none
