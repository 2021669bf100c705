format_version: 1
namespace: kernelworks
operators:
  - func: gated_activation(Tensor gate, Tensor up, *, str activation="silu") -> Tensor out
    doc: |
      `activation(gate) * up`, computed in float32: the middle of a gated feed-forward layer.

      `activation` is "silu", "gelu", "gelu_tanh" or "relu". The two halves of one projection are
      read where they lie. `kernel_name` and `threads` are as in `matmul`.
    tensors:
      gate: {shape: "(..., width)", dtype: [float32, float16, bfloat16], contiguous: rows}
      up: {shape: "(..., width)", dtype: gate, contiguous: rows}
      out: {shape: "(..., width)", dtype: gate}
    choices: {activation: [silu, gelu, gelu_tanh, relu]}
    backward: _folders.gated_activation.gradients.gated_activation
    reference: reference.gated_activation
    peers: [reference.pytorch, {compile: reference.pytorch}]
    cases: [{stack: [1, 32, 512], width: 4096}]
    families:
      - backend: cpu
        kernel: GatedActivation
        source: cpu.h
        axes: {isa: [portable, avx2, avx512, avx512_bf16, neon]}
        rules: {conversion: isa != "avx512_bf16" or dtype == "bf16"}
      - backend: cuda
        kernel: GatedActivationCuda
        source: cuda.cuh
        axes: {threads: [128, 256]}
        grid: stack * ceil_div(width, 4 * threads)
        block: threads
