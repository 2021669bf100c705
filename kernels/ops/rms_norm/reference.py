"""The reference and the peer of ops.yaml."""

from typing import Any


def rms_norm(x: Any, weight: Any, eps: float, residual: Any, return_sum: bool) -> tuple[Any, Any]:
    total = x if residual is None else x + residual
    return total / ((total * total).mean(-1, keepdims=True) + eps) ** 0.5 * weight, total


def pytorch(x: Any, weight: Any, eps: float, residual: Any, return_sum: bool) -> Any:
    import torch

    total = x if residual is None else x + residual
    wide = total.float()
    out = (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps) * weight).to(x.dtype)
    return (out, total) if return_sum else out
