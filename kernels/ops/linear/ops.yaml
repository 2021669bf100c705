# Its functions in kernelworks.ops. binding.cc has their kernels.
format_version: 1
namespace: kernelworks
operators:
  - func: >-
      linear(Tensor x, Tensor weight, Tensor? bias=None, *, str? activation=None,
      str? kernel_name=None, int threads=0) -> Tensor out
    doc: |
      `activation(x @ weight.T + bias)`, accumulated in float32.

      `activation` is "relu", "gelu", "gelu_tanh" or "silu", and is applied before rounding.
      `weight` may come from `pack_weight`, `quantize_weight` or `pack_quantized`; there are then no
      gradients.
      `kernel_name` and `threads` are as in `matmul`.
    tensors:
      x:
        shape: (..., k)
        dtype: &floats [float32, float16, bfloat16]
        contiguous: all
      weight:
        shape: (n, k)
        packed: &any_packed (1, n+16, width)
        dtype: [x, int8]
      bias:
        shape: (n)
        dtype: [x, float32]
      out:
        shape: (..., n)
        dtype: x
    dispatch: {cpu: Linear, cuda: Linear}
    backward: _folders.linear.gradients.linear
    autocast: always

  - func: pack_weight(Tensor weight, *, str? kernel_name=None, int threads=0) -> Tensor packed
    doc: |
      A copy of `weight` in the order in which `linear` and `quant_linear` read it, for inference.

      The result is opaque: its shape and elements mean nothing to other operators. It can be
      copied, pickled and saved, and then opens on any machine.
    tensors:
      weight:
        shape: (n, k)
        dtype: [float32, float16, bfloat16, int8]
      packed:
        shape: &packed (1, n+16, k+4)
        dtype: weight
        aligned: true
    dispatch: {cpu: PackWeight}
    backward: none
    autocast: always

  - func: >-
      quant_linear(Tensor x, Tensor weight, Tensor x_scale, Tensor weight_scale, Tensor? bias=None,
      *, str out_dtype="float32", str? kernel_name=None, int threads=0) -> Tensor out
    doc: |
      `(x @ weight.T) * x_scale[:, None] * weight_scale + bias`, summed exactly in int32.

      `weight` may come from `pack_weight`. A `k` at which the sum could overflow is refused.
      `kernel_name` and `threads` are as in `matmul`.
    tensors:
      x:
        shape: (m, k)
        dtype: int8
      weight:
        shape: (n, k)
        packed: *packed
        dtype: x
      x_scale:
        shape: (m)
        dtype: float32
      weight_scale:
        shape: (n)
        dtype: float32
      bias:
        shape: (n)
        dtype: *floats
      out:
        shape: (m, n)
        dtype: {out_dtype: *floats}
    dispatch: {cpu: QuantLinear}

  # These three are not public. tools/ops/_quantized.py has their public forms, which work out `width` and `k`.
  - func: >-
      round_to_codes(Tensor weight, int bits, int group_size, int width, int threads) -> Tensor packed
    tensors:
      weight: {shape: "(n, k)", dtype: *floats}
      packed: &quantized {shape: *any_packed, dtype: int8, aligned: true}
    dispatch: {cpu: QuantizeWeight}
    backward: none

  - func: >-
      pack_codes(Tensor codes, Tensor scales, Tensor? zero_points, int bits, int group_size,
      int width) -> Tensor packed
    tensors:
      codes: {shape: "(n, k)", dtype: [int8, uint8]}
      scales: &of_groups {shape: "(n, groups)", dtype: [float16, float32]}
      zero_points: *of_groups
      packed: *quantized
    dispatch: {cpu: PackQuantized}
    backward: none

  - func: unpack_codes(Tensor weight, int k) -> Tensor values
    tensors:
      weight: {shape: *any_packed, dtype: int8, contiguous: all}
      values: {shape: "(n, k)", dtype: float32}
    dispatch: {cpu: DequantizeWeight}
    backward: none
