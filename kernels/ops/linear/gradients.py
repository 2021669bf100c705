"""What `backward` names in ops.yaml. Only PyTorch's autograd loads it."""

import math

import torch


def linear(
    gradient: torch.Tensor,
    x: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    activation: str | None,
    kernel_name: str | None,
    threads: int,
) -> tuple[torch.Tensor | None, ...]:
    if weight.ndim != 2:
        raise NotImplementedError(
            "linear: weight: a packed or quantised weight is for inference, and nothing can be "
            "trained through it; pass the plain one"
        )
    ours = torch.ops.kernelworks
    if activation:
        # Computed again, since the forward pass never stores it.
        before = ours.linear(x, weight, bias, threads=threads)
        gradient = _through_activation(gradient, before, activation)
    rows = gradient.reshape(math.prod(x.shape[:-1]), weight.shape[0])
    of_x = of_weight = of_bias = None
    if x.requires_grad:
        of_x = ours.matmul(rows, weight, threads=threads).reshape(x.shape)
    if weight.requires_grad:
        of_weight = ours.matmul(rows.mT, x.reshape(rows.shape[0], x.shape[-1]), threads=threads)
    if bias is not None and bias.requires_grad:
        of_bias = rows.sum(0, dtype=bias.dtype)
    return of_x, of_weight, of_bias


def _through_activation(gradient: torch.Tensor, before: torch.Tensor, name: str) -> torch.Tensor:
    if name == "relu":
        return torch.ops.aten.threshold_backward(gradient, before, 0)
    if name == "silu":
        # aten.silu_backward has no gradient of its own.
        gate = before.float().sigmoid()
        return (gradient * gate * (1 + before * (1 - gate))).to(gradient.dtype)
    approximate = "tanh" if name == "gelu_tanh" else "none"
    return torch.ops.aten.gelu_backward(gradient, before, approximate=approximate)
