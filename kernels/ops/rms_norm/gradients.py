"""What `backward` names in ops.yaml. Only PyTorch's autograd loads it."""

import torch
from torch import Tensor


def rms_norm(
    of_out: Tensor,
    of_sum: Tensor,
    x: Tensor,
    weight: Tensor,
    eps: float,
    residual: Tensor | None,
    return_sum: bool,
    **_: object,
) -> tuple[Tensor, Tensor, Tensor | None]:
    total, of_out = (x if residual is None else x + residual).float(), of_out.float()
    scale = torch.rsqrt(total.square().mean(-1, keepdim=True) + eps)
    normal, of_normal = total * scale, of_out * weight
    of_total = scale * (of_normal - normal * (of_normal * normal).mean(-1, keepdim=True))
    of_total = of_total + of_sum if return_sum else of_total
    return (
        of_total.sum_to_size(x.shape).to(x.dtype),
        (of_out * normal).sum_to_size(weight.shape).to(weight.dtype),
        None if residual is None else of_total.sum_to_size(residual.shape).to(x.dtype),
    )
