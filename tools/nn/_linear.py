"""torch.nn.Linear on our operator."""

import torch

from .. import ops
from . import _cuda
from ._fallback import tensor_obstacle, warn_of_fallback


def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    if obstacle := tensor_obstacle(x, weight) or (x.is_cuda and _cuda.linear_obstacle(x)):
        warn_of_fallback("linear", obstacle)
        return torch.nn.functional.linear(x, weight, bias)
    return ops.linear(x, weight, bias)  # type: ignore[attr-defined, unused-ignore]


class Linear(torch.nn.Linear):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return linear(input, self.weight, self.bias)
