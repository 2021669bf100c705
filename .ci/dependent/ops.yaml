format_version: 1
namespace: example
operators:
  - func: >-
      linear_relu(Tensor x, Tensor weight, Tensor? bias=None, *, str? kernel_name=None)
      -> Tensor out
    doc: max(x @ weight.T + bias, 0). `kernel_name` picks one of the tiles of space.yaml.
    tensors:
      x:
        shape: (rows, inputs)
        dtype: float32
      weight:
        shape: (outputs, inputs)
        dtype: x
      bias:
        shape: (outputs)
        dtype: x
      out:
        shape: (rows, outputs)
        dtype: x
    dispatch: {cpu: LinearRelu}
