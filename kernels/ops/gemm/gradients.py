"""What `backward` names in ops.yaml. Only PyTorch's autograd loads it."""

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
