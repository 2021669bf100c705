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
    backward: gradients.repeat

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
