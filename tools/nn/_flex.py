"""PyTorch's flex_attention on our operator."""

from typing import Any

import torch
from torch.nn.attention.flex_attention import AuxOutput, AuxRequest, BlockMask
from torch.nn.attention.flex_attention import flex_attention as stock

from .. import ops
from ._attention import fit
from ._block_mask import keywords_of
from ._devices import lacks, obstacle
from ._fallback import warn_of_fallback


def flex_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    score_mod: Any = None,
    block_mask: BlockMask | None = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: Any = None,
    *,
    return_aux: AuxRequest | None = None,
) -> Any:
    """`torch.nn.attention.flex_attention.flex_attention`, which also does what we cannot.

    It needs no `torch.compile`. `kernel_options` only matter to a call that falls back.
    """
    q, k, v, masks = query, key, value, {}
    found = "a score_mod" if score_mod is not None else obstacle("attention", q, k, v)
    if return_aux is not None and (return_aux.max_scores or return_lse):
        found = "max_scores"
    if not found and block_mask is not None and q.ndim == k.ndim == v.ndim == 4 and len(k) == 1:
        k, v = (x.expand(len(q), -1, -1, -1) if len(x) == 1 else x for x in (k, v))
    if not found and not (
        fit(q.shape, k.shape, v.shape) and (enable_gqa or q.shape[1] == k.shape[1])
    ):
        found = "these shapes"
    if not found and block_mask is not None:
        if _covers(block_mask, q, k):
            masks = keywords_of(block_mask, *q.shape[:2])
            found = lacks("block_masks", k) if "block_masks" in masks else None
        else:
            found = "a block_mask of this shape"
    if found:
        # PyTorch's own errors come first: a mistake is no fallback.
        given = score_mod, block_mask, scale, enable_gqa, return_lse, kernel_options
        result = stock(query, key, value, *given, return_aux=return_aux)
        warn_of_fallback("flex_attention", found)
        return result
    out, lse = ops.block_sparse_attention(  # type: ignore[attr-defined, unused-ignore]
        q, k, v, scale=scale, return_lse=True, no_wait=True, **masks
    )
    if return_aux is not None:
        return out, AuxOutput(lse=lse if return_aux.lse else None)
    return (out, lse) if return_lse else out


def _covers(mask: BlockMask, q: torch.Tensor, k: torch.Tensor) -> bool:
    *leading, s_q, s_kv = mask.shape
    return (
        len(leading) == 2
        and all(size in (1, wanted) for size, wanted in zip(leading, q.shape, strict=False))
        and (s_q, s_kv) == (q.shape[2], k.shape[2])
        and 0 not in (*q.shape, s_kv)
        and mask.kv_indices.device == q.device
    )
