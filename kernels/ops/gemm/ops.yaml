# Its functions in kernelworks.ops. binding.cc has their kernels.
format_version: 1
namespace: kernelworks
operators:
  - func: matmul(Tensor a, Tensor b, *, str? kernel_name=None, int threads=0) -> Tensor out
    doc: |
      The matrix product `a @ b`, accumulated in float32.

      As in NumPy and PyTorch, either side may be a vector, and leading axes broadcast.
      `kernel_name` picks a generated kernel in place of the library's choice.
      `threads` limits the CPU threads; 0 means KERNELWORKS_NUM_THREADS, else PyTorch's count for
      its tensors, else the cores that the process may use.
    tensors:
      a:
        shape: (..., m?, k)
        dtype: &floats [float32, float16, bfloat16]
      b:
        shape: (..., k, n?)
        dtype: a
      out:
        shape: (..., m, n)
        dtype: a
    dispatch: {cpu: Matmul, cuda: Matmul}
    backward: _folders.gemm.gradients.matmul
    autocast: always

  - func: >-
      grouped_matmul(Tensor a, Tensor b, Tensor group_ends, *, str? kernel_name=None,
      int threads=0) -> Tensor out
    doc: |
      Rows `group_ends[g - 1]` to `group_ends[g]` of `a` times `b[g]`: a mixture-of-experts layer.

      `group_ends` never falls, and ends with `m`. A group may be empty.
      `kernel_name` and `threads` are as in `matmul`.
    tensors:
      a:
        shape: (m, k)
        dtype: *floats
      b:
        shape: (groups, k, n)
        dtype: a
      group_ends:
        shape: (groups)
        dtype: [int32, int64]
      out:
        shape: (m, n)
        dtype: a
    dispatch: {cpu: GroupedMatmul}
    autocast: always
