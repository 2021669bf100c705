"""The attention masks of transformers, as a range of keys for each query."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only
from transformers.masking_utils import eager_mask, sdpa_mask

# How many queries' masks exist at a time, while their ranges are found.
_STRIP = {"cpu": 64, "cuda": 2048}


class RangeMask(torch.Tensor):  # type: ignore[misc]
    """An additive (batch, 1, s_q, s_kv) mask that stores only `key_range`.

    Some models compute with their mask before attention sees it, so any operator turns it into the
    real one. That may then be edited, so from then on attention uses it.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl
    key_range: torch.Tensor
    full: torch.Tensor | None = None

    def __new__(cls, key_range: torch.Tensor, s_kv: int, dtype: torch.dtype) -> "RangeMask":
        batch, s_q, _ = key_range.shape
        mask: RangeMask = torch.Tensor._make_wrapper_subclass(
            cls, (batch, 1, s_q, s_kv), dtype=dtype, device=key_range.device
        )
        mask.key_range = key_range
        return mask

    def expanded(self) -> torch.Tensor:
        if self.full is not None:
            return self.full
        keys = torch.arange(self.shape[-1], device=self.device)
        first, end = self.key_range[:, None, :, :1], self.key_range[:, None, :, 1:]
        zero = torch.zeros((), dtype=self.dtype, device=self.device)
        return torch.where((first <= keys) & (keys < end), zero, torch.finfo(self.dtype).min)

    @cached_property
    def causal_spans(self) -> list[tuple[int, int, int]] | None:
        """For each sequence its first real query, its first key, and one past its last key.

        None unless each is plainly causal, with padding on the left alone.
        """
        spans, s_q = [], self.shape[2]
        for rows in self.key_range:
            first, end = rows[-1].tolist()
            ends = torch.arange(end - s_q + 1, end + 1)
            padded = max(first + s_q - end, 0)
            seen = (rows[padded:, 0] == first) & (rows[padded:, 1] == ends[padded:])
            if not seen.all() or (rows[:padded, 0] < rows[:padded, 1]).any():
                return None
            spans.append((padded, first, end))
        return spans

    @classmethod
    def __torch_dispatch__(
        cls, operator: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        def real(mask: RangeMask) -> torch.Tensor:
            mask.full = mask.expanded()
            return mask.full

        args, kwargs = tree_map_only(cls, real, (args, kwargs or {}))
        return operator(*args, **kwargs)

    # These two let one enter a compiled graph.
    def __tensor_flatten__(self) -> tuple[list[str], torch.dtype]:
        return ["key_range"] + (["full"] if self.full is not None else []), self.dtype

    @staticmethod
    def __tensor_unflatten__(
        inner: dict[str, torch.Tensor], dtype: torch.dtype, size: Any, _strides: Any
    ) -> "RangeMask":
        mask = RangeMask(inner["key_range"], size[-1], dtype)
        mask.full = inner.get("full")
        return mask

    def __repr__(self) -> str:
        return f"RangeMask({self.key_range}, s_kv={self.shape[-1]})"


def make_mask(
    batch_size: int, q_length: int, kv_length: int, q_offset: Any = 0, **options: Any
) -> torch.Tensor:
    """Asks transformers' own mask function, so every kind of mask is understood the same way."""
    options |= {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
    options |= {"batch_size": batch_size, "kv_length": kv_length}
    tracing = torch.compiler.is_compiling() or torch.jit.is_tracing()
    device = torch.device(options["device"]).type
    recorded = tracing or (device == "cuda" and torch.cuda.is_current_stream_capturing())
    if q_length and kv_length and not recorded and (rows := _STRIP.get(device)):
        ranges = _ranges_on_cpu if device == "cpu" else _ranges_on_device
        strips = [
            ranges(
                sdpa_mask(q_length=min(rows, q_length - row), q_offset=q_offset + row, **options)
            )
            for row in range(0, q_length, rows)
        ]
        if all(strip is not None for strip in strips):
            return RangeMask(torch.cat(strips, 1), kv_length, options["dtype"])
    return eager_mask(q_length=q_length, q_offset=q_offset, **options)


def _ranges_on_device(seen: torch.Tensor) -> torch.Tensor | None:
    """None if some query's keys have a gap."""
    rows = seen[:, 0]
    first, count = rows.view(torch.uint8).argmax(-1), rows.sum(-1)
    if ((rows[..., 1:] > rows[..., :-1]).sum(-1) + rows[..., 0] > 1).any():
        return None
    return torch.stack([first, first + count], -1).int()


def _ranges_on_cpu(seen: torch.Tensor) -> torch.Tensor | None:
    """The same. NumPy's reductions over booleans are far quicker than PyTorch's."""
    rows = seen[:, 0].numpy()
    first, count = rows.argmax(-1), np.count_nonzero(rows, axis=-1)
    if np.any(np.count_nonzero(rows[..., 1:] > rows[..., :-1], axis=-1) + rows[..., 0] > 1):
        return None
    return torch.from_numpy(np.stack([first, first + count], -1).astype(np.int32))
