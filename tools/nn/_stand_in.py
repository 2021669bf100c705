"""Puts our attention exactly where `sdpa` or `eager` stood. Importing this installs it.

Models act on their implementation's name: it picks their masks, their classes and their short
cuts. Under a new name they take paths that were written for other kernels. So a converted model
keeps its name, as an object that only the two look-ups below tell from the plain string.
"""

import enum
import functools
from collections.abc import Callable, Iterator
from typing import Any

from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.generation.continuous_batching import PagedAttentionCache
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import eager_mask, sdpa_mask

from . import _paged
from ._fallback import warn_of_fallback, warn_once
from ._masks import like_eager_mask, like_sdpa_mask
from ._model_attention import like_eager, like_sdpa

NAME = "kernelworks"


class StandIn(str, enum.Enum):
    """Equal to the stock name, and to the one that the user asked for."""

    SDPA = "sdpa"
    EAGER = "eager"
    # The stock function drops a softcap, so the model's own `eager` is the one to equal.
    PAGED_EAGER = "paged|eager"

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is str and other in (self._value_, NAME))

    def __ne__(self, other: object) -> bool:
        return not self == other

    # torch.compile cannot follow the one of str.
    def __contains__(self, part: str) -> bool:  # type: ignore[override]
        return part in self._value_

    __hash__ = str.__hash__
    __str__ = str.__str__


def sub_configs(config: PreTrainedConfig) -> list[PreTrainedConfig]:
    found = (getattr(config, name, None) for name in config.sub_configs)
    return [each for each in found if isinstance(each, PreTrainedConfig)]


def nested_configs(config: PreTrainedConfig) -> Iterator[PreTrainedConfig]:
    yield config
    for each in sub_configs(config):
        yield from nested_configs(each)


def stand_down(config: PreTrainedConfig) -> None:
    for each in nested_configs(config):
        if (name := each._attn_implementation) == NAME:
            each._attn_implementation_internal = getattr(name, "value", "eager")


_get_attention = AttentionInterface.get_interface
_get_mask = AttentionMaskInterface.__getitem__
_resolve = PreTrainedModel.get_correct_attn_implementation
_update = PagedAttentionCache.update
_set = PreTrainedModel.set_attn_implementation


def get_interface(self: Any, attn_implementation: Any, default: Any) -> Callable[..., Any]:
    if attn_implementation is StandIn.SDPA:
        stock = _get_attention(self, "sdpa", default)
        return functools.partial(like_sdpa, default) if stock is sdpa_attention_forward else stock
    # The bare name is left only in a part that no model has declared fit for `sdpa`.
    is_bare = attn_implementation == NAME and attn_implementation != "sdpa"
    if (
        attn_implementation is StandIn.EAGER
        or attn_implementation is StandIn.PAGED_EAGER
        or is_bare
    ):
        return functools.partial(like_eager, _get_attention(self, "eager", default))
    return _get_attention(self, attn_implementation, default)  # type: ignore[no-any-return]


def get_mask_function(self: Any, key: Any) -> Any:
    if key is StandIn.SDPA:
        return like_sdpa_mask if (stock := _get_mask(self, "sdpa")) is sdpa_mask else stock
    if key is StandIn.EAGER:
        return like_eager_mask if (stock := _get_mask(self, "eager")) is eager_mask else stock
    return _get_mask(self, key)


@functools.wraps(_resolve)
def resolve(self: Any, requested_attention: Any, is_init_check: bool = False) -> Any:
    """Turns `attn_implementation="kernelworks"` into a stand-in for the model's default."""
    if requested_attention != NAME:
        return _resolve(self, requested_attention, is_init_check)
    is_eager = requested_attention == "eager" or self.config.output_attentions
    stock = _resolve(self, "eager" if is_eager else None, is_init_check)
    if is_init_check:
        for part in sub_configs(self.config):
            if part._attn_implementation == NAME and part._attn_implementation != "eager":
                part._attn_implementation_internal = StandIn.SDPA if stock == "sdpa" else NAME
    if self._can_set_attn_implementation() and stock in ("sdpa", "eager"):
        return StandIn(stock)
    warn_once(f"{type(self).__name__} keeps its own attention; nn.convert takes its linear layers")
    return stock


@functools.wraps(_set)
def set_attn_implementation(self: Any, attn_implementation: Any, *args: Any, **kwargs: Any) -> Any:
    """It would take a request for the stock name for no change."""
    name = self.config._attn_implementation
    if not isinstance(attn_implementation, dict):
        stand_down(self.config)
    elif "" in attn_implementation and isinstance(name, StandIn):
        self.config._attn_implementation_internal = name.value
    _set(self, attn_implementation, *args, **kwargs)
    # `generate_batch` asks for this, and afterwards for the earlier name.
    if isinstance(name, StandIn) and attn_implementation == f"paged|{name.value}":
        if not _paged.IS_SUPPORTED:
            warn_of_fallback("attention", "the paged cache of this version of transformers")
        elif name is StandIn.EAGER:
            self.config._attn_implementation = StandIn.PAGED_EAGER


@functools.wraps(_update)
def update(self: Any, key_states: Any, value_states: Any, layer_idx: int, kwargs: Any) -> Any:
    if isinstance(self.config._attn_implementation, StandIn):
        return _paged.update(_update, self, key_states, value_states, layer_idx, kwargs)
    return _update(self, key_states, value_states, layer_idx, kwargs)


AttentionInterface.register(NAME, functools.partial(like_sdpa, None))
AttentionMaskInterface.register(NAME, like_eager_mask)
AttentionInterface.get_interface = get_interface
AttentionMaskInterface.__getitem__ = get_mask_function
PreTrainedModel.get_correct_attn_implementation = resolve
PreTrainedModel.set_attn_implementation = set_attn_implementation
if _paged.IS_SUPPORTED:
    PagedAttentionCache.update = update
