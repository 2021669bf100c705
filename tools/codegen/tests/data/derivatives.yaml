all_version: [v2.1, v2.7, v2.10, v2.13]
backward:
  - name: mix(Tensor self, Tensor other, Tensor weight) -> Tensor
    self, other: mix_backward(grad, self, other, weight)
    version: [v2.7, newest]
    weight: non_differentiable

  - name: retired(Tensor self) -> Tensor
    self: grad
    output_differentiability: [true]
    version: v2.1, v2.7
