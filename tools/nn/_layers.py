"""The classes that take the place of linear layers, and the swap itself."""

import types

import torch

from ._linear import Linear
from ._versions import HAS_TRANSFORMERS

OURS: tuple[type, ...] = (Linear,)
if HAS_TRANSFORMERS:
    from ._transformers import Conv1D

    OURS += (Conv1D,)
STOCK = tuple(kind.__mro__[1] for kind in OURS)

# accelerate's hooks put a wrapper in the first, and keep what it wraps in the second.
_BOUND_FORWARDS = ("forward", "_old_forward")


def swap_class(layer: torch.nn.Module, old: type, new: type) -> None:
    kind = type(layer)
    for name in _BOUND_FORWARDS:
        if getattr(vars(layer).get(name), "__func__", None) is vars(old)["forward"]:
            setattr(layer, name, types.MethodType(vars(new)["forward"], layer))
    # A parametrisation, such as weight_norm, makes a subclass for the one layer.
    layer.__class__ = new if kind is old else type(kind.__name__, (new,), dict(vars(kind)))


def is_exactly(layer: torch.nn.Module, kind: type) -> bool:
    return torch.nn.utils.parametrize.type_before_parametrizations(layer) is kind


def has_its_classes_forward(layer: torch.nn.Module) -> bool:
    forward = vars(layer).get("_old_forward", layer.forward)
    return getattr(forward, "__func__", None) is type(layer).forward
