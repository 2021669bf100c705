"""The reference and the peer of ops.yaml."""

from typing import Any

import numpy as np


def rotary_embedding(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else np.split(x, 2, -1)
    turned = (a + 1j * b) * (cos + 1j * sin)[..., None, :, :]
    return np.stack([turned.real, turned.imag], -1 if interleaved else -2).reshape(x.shape)


def pytorch(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    import torch

    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    cos, sin = cos.unsqueeze(-3), sin.unsqueeze(-3)
    both = a * cos - b * sin, b * cos + a * sin
    return (torch.stack(both, -1).flatten(-2) if interleaved else torch.cat(both, -1)).to(x.dtype)
