"""The attention masks of transformers, as a range of keys for each query."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only
from transformers.masking_utils import eager_mask, sdpa_mask

from ._devices import DEVICES
from ._first_use import is_capturing

# A sequence's first real query, its first key, and one past its last key.
Span = tuple[int, int, int]


class RangeMask(torch.Tensor):  # type: ignore[misc]
    """A (batch, 1, s_q, s_kv) mask, boolean or additive, that stores only `key_range`.

    Some models compute with their mask before attention sees it, so any operator turns it into the
    real one. That may then be edited, so from then on attention uses it.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl
    key_range: torch.Tensor
    is_handed_out = False
    _full: torch.Tensor | None = None

    def __new__(cls, key_range: torch.Tensor, shape: Any, dtype: torch.dtype) -> "RangeMask":
        mask: RangeMask = torch.Tensor._make_wrapper_subclass(
            cls, shape, dtype=dtype, device=key_range.device
        )
        mask.key_range = key_range
        return mask

    def full(self) -> torch.Tensor:
        """Made once, and shared by the layers, as the stock mask is."""
        if self._full is None:
            keys = torch.arange(self.shape[-1], device=self.device)
            seen = self.key_range[:, None, :, :1] <= keys
            seen &= keys < self.key_range[:, None, :, 1:]
            self._full = seen.expand(self.shape)
            if self.dtype is not torch.bool:
                self._full = additive(self._full, self.dtype)
        return self._full

    def _hand_out(self) -> torch.Tensor:
        self.is_handed_out = True
        return self.full()

    @cached_property
    def blind_queries(self) -> torch.Tensor | None:
        """True, in (batch, s_q, 1, 1), where a query sees no key. None if there is no such."""
        blind = self.key_range[..., :1] >= self.key_range[..., 1:]
        return blind[..., None] if torch.compiler.is_compiling() or blind.any() else None

    @cached_property
    def causal_spans(self) -> list[Span] | None:
        """None unless each sequence is plainly causal, with padding on the left alone."""
        spans, s_q = [], self.shape[2]
        for rows in self.key_range.expand(self.shape[0], s_q, 2):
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
        args, kwargs = tree_map_only(cls, cls._hand_out, (args, kwargs or {}))
        return operator(*args, **kwargs)

    # These three are no operators.
    def numpy(self, **options: Any) -> Any:
        return self._hand_out().numpy(**options)

    def tolist(self) -> Any:
        return self.full().tolist()

    def __deepcopy__(self, memo: Any) -> torch.Tensor:
        return self.full().clone()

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


def like_sdpa_mask(**options: Any) -> torch.Tensor | None:
    return _like(sdpa_mask, torch.bool, options)


def like_eager_mask(**options: Any) -> torch.Tensor | None:
    options["allow_is_causal_skip"] = False
    return _like(eager_mask, options.get("dtype", torch.float32), options)


def _like(
    stock: Callable[..., Any], dtype: torch.dtype, options: dict[str, Any]
) -> torch.Tensor | None:
    """What `stock` would give, None included, without a tensor of queries by keys if it can."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return stock(**options)
    device = torch.device(options.get("device", "cpu"))
    shape = options["batch_size"], 1, options["q_length"], options["kv_length"]
    if device.type not in DEVICES or 0 in shape or _is_recorded(device):
        return stock(**options)
    # Whether the mask is left out does not depend on its pattern, and this one costs nothing.
    if sdpa_mask(**options | {"mask_function": _every_key, "use_vmap": False}) is None:
        return None
    key_range = _key_range(options, DEVICES[device.type].mask_strip)
    return stock(**options) if key_range is None else RangeMask(key_range, shape, dtype)


def _is_recorded(device: torch.device) -> bool:
    """Whether the mask's values cannot be read now."""
    faked = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None
    return faked or torch._C._are_functorch_transforms_active() or is_capturing(device)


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
        ranges = _ranges_in_numpy(rows) if rows.is_cpu else _ranges_in_torch(rows)
        if ranges is None or is_alike:
            return ranges
        strips.append(ranges)
    return torch.cat(strips, 1)


def _ranges_in_torch(rows: torch.Tensor) -> torch.Tensor | None:
    """None if some query's keys have a gap."""
    first, count = rows.view(torch.uint8).argmax(-1), rows.sum(-1)
    if ((rows[..., 1:] > rows[..., :-1]).sum(-1) + rows[..., 0] > 1).any():
        return None
    return torch.stack([first, first + count], -1).int()


def _ranges_in_numpy(seen: torch.Tensor) -> torch.Tensor | None:
    """The same. On the CPU, NumPy's reductions over booleans are far quicker than PyTorch's."""
    rows = seen.numpy()
    first, count = rows.argmax(-1), np.count_nonzero(rows, axis=-1)
    if np.any(np.count_nonzero(rows[..., 1:] > rows[..., :-1], axis=-1) + rows[..., 0] > 1):
        return None
    return torch.from_numpy(np.stack([first, first + count], -1).astype(np.int32))
