format_version: 1
namespace: kernelworks
operators:
  - func: softmax(Tensor x, *, str? kernel_name=None, int threads=0) -> Tensor out
    doc: The softmax of each row.
    tensors:
      x: {shape: "(rows, columns)", dtype: float32}
      out: {shape: "(rows, columns)", dtype: x}
    dispatch: {cpu: Softmax}
