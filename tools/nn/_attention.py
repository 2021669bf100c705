"""PyTorch's scaled_dot_product_attention on our operator."""

import math

import torch

from .. import ops
from ..common.abi import abi_limit
from . import _cuda
from ._fallback import FLOATS, tensor_obstacle, warn_of_fallback

MAX_HEAD_SIZE = abi_limit("MAX_HEAD_SIZE")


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
    q, k, v = autocast(query, key, value)
    obstacle = attention_obstacle(q, k, v, attn_mask, dropout_p)
    leading = None if obstacle else _leading_axes(q, k, v, attn_mask, enable_gqa)
    if leading is None or (is_causal and attn_mask is not None):
        # PyTorch's own errors come first: a mistake is no fallback.
        out = torch.nn.functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
        unusual = "these shapes" if leading is None else "is_causal beside a mask"
        warn_of_fallback("attention", obstacle or unusual)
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


def autocast(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """PyTorch's attention always follows autocast, and our operator only for mixed dtypes."""
    device = "cuda" if tensors[0].is_cuda else "cpu"
    if not torch.is_autocast_enabled(device):
        return tensors
    dtype = torch.get_autocast_dtype(device)
    return tuple(
        x.to(dtype) if x.device.type == device and x.dtype in FLOATS else x for x in tensors
    )


def attention_obstacle(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, bias: torch.Tensor | None, dropout: float
) -> str | None:
    if dropout:
        return "dropout"
    if obstacle := tensor_obstacle(q, k, v):
        return obstacle
    if not (q.dtype == k.dtype == v.dtype):
        return "mixed dtypes"
    if min(q.ndim, k.ndim, v.ndim) < 2:
        return "these shapes"
    if not (0 < q.shape[-1] <= MAX_HEAD_SIZE and 0 < v.shape[-1] <= MAX_HEAD_SIZE):
        return f"a head size outside 1 to {MAX_HEAD_SIZE}"
    if q.is_cuda:
        return _cuda.attention_obstacle(q, k, v, bias)
    if bias is None:
        return None
    if bias.requires_grad and torch.is_grad_enabled():
        return "a mask or position bias that needs a gradient"
    return tensor_obstacle(bias, dtypes=(*FLOATS, torch.bool))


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
    if mask is not None:
        scores = (*leading, q.shape[-2], k.shape[-2])
        if mask.ndim < 2 or _broadcast([scores, tuple(mask.shape)]) != scores:
            return None
    return leading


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
