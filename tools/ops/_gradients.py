"""The functions that `backward` names in kernels/ops.yaml. Only PyTorch's autograd loads them."""

import math

import torch


def matmul(
    gradient: torch.Tensor, a: torch.Tensor, b: torch.Tensor, kernel_name: str | None, threads: int
) -> tuple[torch.Tensor | None, torch.Tensor | None]:
    """`kernel_name` was picked for the forward shape, so the library chooses for these."""
    product = torch.ops.kernelworks.matmul
    left, right = a, b
    if b.ndim == 1:
        right, gradient = b.unsqueeze(-1), gradient.unsqueeze(-1)
    if a.ndim == 1:
        left, gradient = a.unsqueeze(-2), gradient.unsqueeze(-2)
    of_a = of_b = None
    if a.requires_grad:
        of_a = product(gradient, right.mT, threads=threads).sum_to_size(left.shape).reshape(a.shape)
    if b.requires_grad:
        if right.ndim == 2:
            # One product over all rows, rather than a copy of b's gradient for each matrix of a.
            left, gradient = left.flatten(0, -2), gradient.flatten(0, -2)
        of_b = product(left.mT, gradient, threads=threads).sum_to_size(right.shape).reshape(b.shape)
    return of_a, of_b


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
            "linear: weight: a packed weight is for inference; pass the plain one"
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
