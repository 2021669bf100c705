"""What `backward` names in ops.yaml. Only PyTorch's autograd loads it."""

import math

import torch
from torch import Tensor


def gated_activation(
    gradient: Tensor, gate: Tensor, up: Tensor, activation: str, **_: object
) -> tuple[Tensor, Tensor]:
    x, gradient = gate.float(), gradient.float()
    share, slope = _share_and_slope(x, activation)
    return (
        (gradient * up * (share + x * slope)).sum_to_size(gate.shape).to(gate.dtype),
        (gradient * x * share).sum_to_size(up.shape).to(up.dtype),
    )


def _share_and_slope(x: Tensor, activation: str) -> tuple[Tensor, Tensor | float]:
    """Each activation is x times a share, from 0 to 1."""
    if activation == "relu":
        return (x > 0).float(), 0.0
    if activation == "gelu":
        return torch.special.ndtr(x), torch.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    linear, cubic = (1.0, 0.0) if activation == "silu" else (math.sqrt(8 / math.pi), 0.044715)
    share = torch.sigmoid(linear * x * (1 + cubic * x * x))
    return share, share * (1 - share) * linear * (1 + 3 * cubic * x * x)
