"""Where a decoder's layer writes its new keys and values."""

from typing import Any

import torch
from transformers import DynamicCache, StaticCache
from transformers.cache_utils import DynamicLayer
from transformers.generation.continuous_batching import PagedAttentionCache

from ._paged import IS_SUPPORTED

CACHES = (type(None), DynamicCache, StaticCache, *[PagedAttentionCache] * IS_SUPPORTED)
_ROOM = "_kernelworks_room"
_LEAST_SPARE = 64


class Room:
    """`keys` and `values` hold the `past` ones, and have room for a call's.

    transformers copies a growing cache whole for each token. Here it is a view of the start of a
    larger tensor, which only that one view may write on in. So a cache that was cut, reordered or
    shared is copied once, as before, and nothing that anyone holds ever changes.
    """

    def __init__(self, cache: Any, index: int, x: torch.Tensor, heads: int, size: int):
        self._cache, self._index, self._layer = cache, index, None
        batch, self._end, _ = x.shape
        self.past, old = 0, None
        if type(cache) is DynamicCache and not cache.offloading and index < len(cache.layers):
            layer = cache.layers[index]
            old = layer.keys if type(layer) is DynamicLayer and layer.is_initialized else None
            # In one step, so that of two threads only one gets it.
            if old is not None and (room := vars(old).pop(_ROOM, None)):
                self.keys, self.values, past, values = room
                if values is layer.values and past + self._end <= self.keys.shape[2]:
                    self._layer, self.past, self._end = layer, past, past + self._end
                    return
            if old is not None and not old.numel():
                old = None
            if type(layer) is DynamicLayer and (
                old is None or (old.shape[0], old.dtype, old.is_cpu) == (batch, x.dtype, True)
            ):
                self._layer, self.past = layer, 0 if old is None else old.shape[2]
        self._end += self.past
        length = self._end + (self._end // 8 + _LEAST_SPARE if self._layer is not None else 0)
        self.keys, self.values = (x.new_empty(batch, heads, length, size) for _ in range(2))
        if self.past:
            self.keys[:, :, : self.past], self.values[:, :, : self.past] = old, layer.values

    @property
    def is_all(self) -> bool:
        """Whether attention reads just these tensors."""
        return self._cache is None or self._layer is not None

    def commit(self, options: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor]:
        """Once they are written. Returns all that the layer attends to."""
        if self._cache is None:
            return self.keys, self.values
        if (layer := self._layer) is None:
            more = [options] if type(self._cache) is PagedAttentionCache else []
            return self._cache.update(self.keys, self.values, self._index, *more)  # type: ignore[no-any-return]
        keys, values = self.keys.narrow(2, 0, self._end), self.values.narrow(2, 0, self._end)
        if not layer.is_initialized:
            layer.lazy_initialization(keys, values)
        vars(keys)[_ROOM] = self.keys, self.values, self._end, values
        layer.keys, layer.values = keys, values
        return keys, values
