"""What `backward` names in ops.yaml. Only PyTorch's autograd loads it."""

import torch
from torch import Tensor


def rotary_embedding(
    gradient: Tensor,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    interleaved: bool,
    threads: int,
    **_: object,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    turn = torch.ops.kernelworks.rotary_embedding
    of_x = turn(gradient, cos, -sin, interleaved=interleaved, threads=threads).sum_to_size(x.shape)
    if not (cos.requires_grad or sin.requires_grad):
        return of_x, None, None
    (a, b), (of_a, of_b) = (
        (each[..., ::2], each[..., 1::2]) if interleaved else each.tensor_split(2, -1)
        for each in (x.float(), gradient.float())
    )
    of_cos, of_sin = (of_a * a + of_b * b).sum(-3), (of_b * a - of_a * b).sum(-3)
    return (
        of_x,
        of_cos.sum_to_size(cos.shape).to(cos.dtype),
        of_sin.sum_to_size(sin.shape).to(sin.dtype),
    )
