"""The attention masks of transformers, as a range of keys for each query."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from transformers.masking_utils import eager_mask, sdpa_mask

from ._deferred import Deferred
from ._devices import DEVICES
from ._ranges import can_be_read, ranges_of

_RANGES = "_kernelworks_ranges"


class RangeMask(Deferred):
    """A (batch, 1, s_q, s_kv) mask, boolean or additive, that stores only `key_range`."""

    key_range: torch.Tensor

    def __new__(cls, key_range: torch.Tensor, shape: Any, dtype: torch.dtype) -> "RangeMask":
        mask: RangeMask = torch.Tensor._make_wrapper_subclass(
            cls, shape, dtype=dtype, device=key_range.device
        )
        mask.key_range = key_range
        return mask

    def _make(self) -> torch.Tensor:
        keys = torch.arange(self.shape[-1], device=self.device)
        seen = self.key_range[:, None, :, :1] <= keys
        seen &= keys < self.key_range[:, None, :, 1:]
        seen = seen.expand(self.shape)
        return seen if self.dtype is torch.bool else additive(seen, self.dtype)

    @cached_property
    def blind_queries(self) -> torch.Tensor | None:
        """True, in (batch, s_q, 1, 1), where a query sees no key. None if there is no such."""
        blind = self.key_range[..., :1] >= self.key_range[..., 1:]
        return blind[..., None] if torch.compiler.is_compiling() or blind.any() else None

    @cached_property
    def is_causal(self) -> bool:
        """Whether each sequence is plainly so, with padding on the left alone."""
        first, end = self.key_range.unbind(-1)
        start, ends = first[:, -1:], end[:, -1:] + torch.arange(1 - self.shape[2], 1)
        return bool(torch.where(ends > start, (first == start) & (end == ends), first >= end).all())

    # These two let one enter a compiled graph.
    def __tensor_flatten__(self) -> tuple[list[str], tuple[torch.dtype, bool]]:
        inner = ["key_range"] + (["_full"] if self._full is not None else [])
        return inner, (self.dtype, self.is_handed_out)

    @staticmethod
    def __tensor_unflatten__(
        inner: dict[str, torch.Tensor], state: tuple[torch.dtype, bool], size: Any, _strides: Any
    ) -> "RangeMask":
        mask = RangeMask(inner["key_range"], size, state[0])
        mask._full, mask.is_handed_out = inner.get("_full"), state[1]
        return mask

    def __repr__(self) -> str:
        return f"RangeMask({self.key_range}, {tuple(self.shape)}, {self.dtype})"


def additive(seen: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return torch.where(seen, seen.new_zeros((), dtype=dtype), torch.finfo(dtype).min)


def with_ranges(mask: Any) -> Any:
    """For the mask that `generate_batch` makes anew for each step. Any other is returned."""
    if type(mask) is not torch.Tensor or not can_be_read(mask.device):
        return mask
    if not mask.is_floating_point() or mask.shape[:-2] != (1, 1):
        return mask
    if _RANGES not in vars(mask):
        seen = mask[0] == 0
        is_plain = (seen | (mask[0] == torch.finfo(mask.dtype).min)).all()
        ranges = ranges_of(seen) if is_plain else None
        vars(mask)[_RANGES] = None if ranges is None else RangeMask(ranges, mask.shape, mask.dtype)
    return mask if (found := vars(mask)[_RANGES]) is None else found


def like_sdpa_mask(**options: Any) -> torch.Tensor | None:
    return _like(sdpa_mask, torch.bool, options)


def like_eager_mask(**options: Any) -> torch.Tensor | None:
    options["allow_is_causal_skip"] = False
    return _like(eager_mask, options.get("dtype", torch.float32), options)


def _like(
    stock: Callable[..., Any], dtype: torch.dtype, options: dict[str, Any]
) -> torch.Tensor | None:
    """What `stock` would give, None included, without a tensor of queries by keys if it can."""
    device = torch.device(options.get("device", "cpu"))
    shape = options["batch_size"], 1, options["q_length"], options["kv_length"]
    if device.type not in DEVICES or not can_be_read(device) or 0 in shape:
        return stock(**options)
    # Whether the mask is left out does not depend on its pattern, and this one costs nothing.
    if sdpa_mask(**options | {"mask_function": _every_key, "use_vmap": False}) is None:
        return None
    key_range = _key_range(options, DEVICES[device.type].mask_strip)
    return stock(**options) if key_range is None else RangeMask(key_range, shape, dtype)


def _every_key(_batch: Any, _head: Any, _query: Any, key: torch.Tensor) -> torch.Tensor:
    return key >= 0


def _key_range(options: dict[str, Any], strip: int) -> torch.Tensor | None:
    """Asks transformers' own mask function, so every kind of mask is understood the same way."""
    s_q, offset = options["q_length"], options.get("q_offset", 0)
    options = options | {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
    strips = []
    for row in range(0, s_q, strip):
        seen = sdpa_mask(**options | {"q_length": min(strip, s_q - row), "q_offset": offset + row})
        if seen.shape[1] != 1:
            return None
        # An axis along which the stock mask is a view of one row stays one row.
        rows = seen[: 1 if seen.stride(0) == 0 else None, 0]
        is_alike = rows.shape[1] > 1 and rows.stride(1) == 0
        rows = rows[:, :1] if is_alike else rows
        ranges = ranges_of(rows)
        if ranges is None or is_alike:
            return ranges
        strips.append(ranges)
    return torch.cat(strips, 1)
