"""Attention spelt out in PyTorch, and what a small trial against it needs."""

import contextlib
from collections.abc import Iterator

import torch
from torch.utils._python_dispatch import _disable_current_modes


@contextlib.contextmanager
def undisturbed(device: torch.device) -> Iterator[None]:
    """A trial runs inside a user's call, and must neither follow its modes nor show in them."""
    with (
        _disable_current_modes(),
        torch._C.DisableTorchFunction(),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(device.type, enabled=False),
        torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved),
    ):
        yield


def noise(*shapes: tuple[int, ...]) -> list[torch.Tensor]:
    """Leaves the user's random stream as it was."""
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, dtype=torch.float32) for shape in shapes]


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    scale: float,
    bias: torch.Tensor,
    softcap: float | None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The result, as (batch, sequence, heads, size), and the log of each softmax's denominator."""
    k, v = (x.float().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = scale * q.float() @ k.mT
    scores = bias + (softcap * torch.tanh(scores / softcap) if softcap else scores)
    return (scores.softmax(-1) @ v).transpose(1, 2), scores.logsumexp(-1)


def agrees(found: torch.Tensor, expected: torch.Tensor, share: float) -> bool:
    """Row by row, so that one wrong tile is not lost among many right ones."""
    if found.shape != expected.shape:
        return False
    return bool(((found - expected).norm(dim=-1) <= share * expected.norm(dim=-1)).all())
