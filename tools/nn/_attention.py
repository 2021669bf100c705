"""PyTorch's scaled_dot_product_attention on our operator."""

import math

import torch

from .. import ops
from ._devices import obstacle
from ._fallback import warn_of_fallback


def scaled_dot_product_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    """`torch.nn.functional.scaled_dot_product_attention`, which also does what we cannot."""
    q, k, v = query, key, value
    found = "dropout" if dropout_p else obstacle("attention", q, k, v, bias=attn_mask)
    leading = None if found else _leading_axes(q, k, v, attn_mask, enable_gqa)
    if leading is None or (is_causal and attn_mask is not None):
        # PyTorch's own errors come first: a mistake is no fallback.
        # The name in torch.nn.functional may have been given to this very function.
        out = torch._C._nn.scaled_dot_product_attention(
            q, k, v, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
        unusual = "these shapes" if leading is None else "is_causal beside a mask"
        warn_of_fallback("attention", found or unusual)
        return out
    *batch, heads = leading or (1,)
    kv_heads = max(_heads(k), _heads(v))
    bias = attn_mask
    if bias is not None and len(batch) > 1:
        bias = _four_axes(bias, batch, _heads(bias))
    out = ops.block_sparse_attention(  # type: ignore[attr-defined, unused-ignore]
        _four_axes(q, batch, heads),
        _four_axes(k, batch, kv_heads),
        _four_axes(v, batch, kv_heads),
        scale=scale,
        causal=is_causal,
        bias=bias,
    )
    return out.view(*leading, *out.shape[2:])


def _heads(tensor: torch.Tensor) -> int:
    return tensor.shape[-3] if tensor.ndim > 2 else 1


def _leading_axes(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: torch.Tensor | None, grouped: bool
) -> tuple[int, ...] | None:
    """The result's axes before its last two, or None if the shapes do not fit our operator."""
    kv_heads = max(_heads(k), _heads(v))
    if _heads(k) not in (1, kv_heads) or _heads(v) not in (1, kv_heads) or kv_heads == 0:
        return None
    shapes = [tuple(x.shape[:-2]) for x in (q, k, v)]
    if grouped:
        if min(map(len, shapes)) == 0 or _heads(q) % kv_heads:
            return None
        shapes[1:] = [(*shape[:-1], 1) for shape in shapes[1:]]
    leading = _broadcast(shapes)
    if leading is None or k.shape[-1] != q.shape[-1] or k.shape[-2] != v.shape[-2]:
        return None
    if mask is not None and not _covers(mask, (*leading, q.shape[-2], k.shape[-2])):
        return None
    return leading


def fit(q: torch.Size, k: torch.Size, v: torch.Size, *added: torch.Tensor | None) -> bool:
    """Whether our operator takes these shapes as they are."""
    if not (len(q) == len(k) == len(v) == 4 and k[:3] == v[:3] and k[1] > 0):
        return False
    if q[0] != k[0] or q[1] % k[1] or q[3] != k[3]:
        return False
    return all(each is None or _covers(each, (*q[:3], k[2])) for each in added)


def _covers(mask: torch.Tensor, scores: tuple[int, ...]) -> bool:
    return bool(mask.ndim >= 2 and _broadcast([scores, tuple(mask.shape)]) == scores)


def _broadcast(shapes: list[tuple[int, ...]]) -> tuple[int, ...] | None:
    """As torch.broadcast_shapes, but it does not raise, which torch.compile could not follow."""
    merged = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis in range(-len(shape), 0):
            if merged[axis] == 1:
                merged[axis] = shape[axis]
            elif shape[axis] != 1 and shape[axis] != merged[axis]:
                return None
    return tuple(merged)


def _four_axes(tensor: torch.Tensor, batch: list[int], heads: int) -> torch.Tensor:
    inner = (heads, *tensor.shape[-2:])
    return tensor.expand(*batch, *inner).reshape(math.prod(batch), *inner)
