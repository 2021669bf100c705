"""`top_p`: attention on the key blocks that matter, and its form for a causal prefill."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch

from .. import ops
from ._devices import selects_blocks

if TYPE_CHECKING:  # It needs transformers.
    from ._masks import RangeMask, Span

BLOCK = (64, 64)
# Below this many queries, choosing blocks costs more than it saves.
FROM_QUERIES = 1024


def is_possible(q: torch.Tensor) -> bool:
    return not torch.compiler.is_compiling() and selects_blocks(q.device)


def causal_spans(q: torch.Tensor, ranges: RangeMask | None, causal: bool) -> list[Span] | None:
    """None if blocks cannot be chosen for this call."""
    if not is_possible(q):
        return None
    if ranges is not None:
        return ranges.causal_spans
    return [(0, 0, q.shape[2])] * q.shape[0] if causal else None


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    spans: list[Span],
    scale: float | None,
    top_p: float,
) -> torch.Tensor:
    """One sequence at a time, so that its first block holds its first real tokens."""
    operators: Any = ops
    same: dict[str, Any] = {"block_shape": BLOCK, "scale": scale}
    same |= {"causal": True, "causal_align": "bottom_right"}
    out = None
    for index, (padded, first, end) in enumerate(spans):
        queries = q[index, None, :, padded:]
        keys, values = (x[index, None, :, first:end] for x in (k, v))
        sabi = operators.select_blocks(queries, keys, top_p=top_p, **same)
        found = operators.block_sparse_attention(queries, keys, values, sabi, **same)
        if out is None:  # Autocast decides its dtype.
            out = found.new_zeros(q.shape[0], q.shape[2], q.shape[1], v.shape[3])
        out[index, padded:] = found[0].transpose(0, 1)
    return out
