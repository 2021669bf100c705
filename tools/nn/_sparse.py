"""`top_p`: attention on the key blocks that matter."""

from typing import Any

import torch

from .. import ops
from ._devices import selects_blocks

BLOCK = (64, 64)
# Below this many queries, choosing blocks costs more than it saves.
FROM_QUERIES = 1024


def is_possible(q: torch.Tensor) -> bool:
    return not torch.compiler.is_compiling() and selects_blocks(q.device)


def blocks(q: torch.Tensor, k: torch.Tensor, **options: Any) -> dict[str, Any]:
    """Attention's keywords, from those of `select_blocks`."""
    sabi = ops.select_blocks(q, k, block_shape=BLOCK, **options)  # type: ignore[attr-defined, unused-ignore]
    return {"sabi": sabi, "block_shape": BLOCK}
