"""Launches the kernel on anything that has `shape`, `stride()`, `dtype` and `data_ptr()`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from .instances import Instance
from .kernel import block_sparse_attention

# Offsets have 64 bits. Positions and tasks have 32, and the kernel adds up to four of them.
LONGEST = 1 << 29
# The kernel reads 16 bits of each entry, and the last value is the padding.
MOST_BLOCKS = 0xFFFF


class Band(NamedTuple):
    """Query i sees keys i - left to i + right, less the last."""

    left: int
    right: int

    @staticmethod
    def of(
        s_q: int, s_kv: int, causal: bool, bottom_right: bool, window: tuple[int | None, ...]
    ) -> "Band":
        longest, diagonal = s_q + s_kv, s_kv - s_q if bottom_right else 0
        before, after = (longest if side is None else min(side, longest) for side in window)
        return Band(min(before - diagonal, s_q), min((0 if causal else after) + diagonal + 1, s_kv))


class Operands(NamedTuple):
    """Each has a contiguous last axis, and none is empty. An axis of size 1 is shared."""

    q: Any
    k: Any
    v: Any
    out: Any
    lse: Any  # Contiguous.
    sabi: Any  # Of int16.
    key_range: Any  # Of int32, with each query's pair next to the last one's.


def _strides(tensor: Any) -> list[int]:
    return [step * (size > 1) for size, step in zip(tensor.shape, tensor.stride(), strict=True)][
        :-1
    ]


def launch(
    instance: Instance,
    operands: Operands,
    block_shape: tuple[int, int],
    band: Band,
    scale: float,
    cores: int,
    find_spoilt: Callable[[], Any],
) -> None:
    """`find_spoilt` gives an int32 for each head of `out`: 1 if it is not finite, and else 0."""
    q, k, v, out, _, sabi, key_range = operands
    (batch, heads, s_q, head_size), (_, kv_heads, s_kv, v_head_size) = q.shape, v.shape
    block_q, block_kv = block_shape
    whole_blocks, rest = divmod(s_q, block_q)
    query_tiles = whole_blocks * -(-block_q // instance.queries) + -(-rest // instance.queries)
    tasks = batch * heads * query_tiles
    if max(s_q, s_kv, tasks) >= LONGEST:
        raise NotImplementedError("the NPU kernels take below 2^29 queries, keys and query tiles")
    if s_kv > MOST_BLOCKS * block_kv:
        raise NotImplementedError(f"the NPU kernels take at most {MOST_BLOCKS} key blocks")
    range_batch, range_row = _strides(key_range)
    run = functools.partial(
        block_sparse_attention[(min(tasks, cores),)],
        **instance.constants,
        multibuffer=instance.buffers == 2,
    )
    numbers = (
        *(stride for tensor in (q, k, v, out, sabi) for stride in _strides(tensor)),
        *(range_batch, int(range_row > 0)),
        *(tasks, query_tiles, heads, heads // kv_heads, s_q, s_kv, head_size, v_head_size),
        *(block_q, block_kv, sabi.shape[3], *band, float(scale)),
    )
    run(*operands, key_range, *numbers, 0)  # Any int32 will do for what is not read.
    if s_q > 1 and (range_row or band.left < s_q - 1 or band.right < s_kv):
        run(*operands, find_spoilt(), *numbers, 1)
