"""convert: swaps a model's layers in place."""

import importlib.util
from typing import TypeVar

import torch

from ._fallback import warn_once
from ._linear import Linear

Model = TypeVar("Model", bound=torch.nn.Module)

_REPLACEMENTS: dict[type, type] = {torch.nn.Linear: Linear}
_HAS_TRANSFORMERS = importlib.util.find_spec("transformers") is not None
if _HAS_TRANSFORMERS:
    from . import _transformers

    _REPLACEMENTS |= _transformers.REPLACEMENTS


def convert(model: Model, *, top_p: float | None = None) -> Model:
    """Runs `model`'s linear layers, and a transformers model's attention, on our kernels.

    It changes `model` in place and returns it. The parameters stay the same objects, so tied
    weights, optimisers and checkpoints go on working. With `top_p`, a long causal prefill keeps
    only the key blocks that hold about that share of each softmax, and so is approximate.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"convert: model: expected a torch.nn.Module, not {type(model).__name__}")
    if top_p is not None and not 0 < top_p <= 1:
        raise ValueError(f"convert: top_p: must be above 0 and at most 1, and is {top_p}")
    for module in model.modules():
        if replacement := _REPLACEMENTS.get(type(module)):
            module.__class__ = replacement
            _align(module)
        elif isinstance(module, torch.nn.MultiheadAttention):
            warn_once("MultiheadAttention stays on PyTorch's own operators")
        elif _is_foreign_linear(module):
            warn_once(f"{type(module).__name__}, a subclass of Linear, keeps its own forward")
    has_attention = _HAS_TRANSFORMERS and _transformers.convert_attention(model, top_p)
    if top_p is not None and not has_attention:
        warn_once("top_p has no effect: this model has no attention that transformers can swap")
    return model


def _is_foreign_linear(module: torch.nn.Module) -> bool:
    # MultiheadAttention reads its projection's weight itself.
    known = Linear, torch.nn.modules.linear.NonDynamicallyQuantizableLinear
    return isinstance(module, torch.nn.Linear) and not isinstance(module, known)


def _align(layer: torch.nn.Module) -> None:
    """Weights that are mapped from a file may be unaligned, and each call would then copy them."""
    for parameter in layer.parameters(recurse=False):
        if type(parameter) is torch.nn.Parameter and parameter.data_ptr() % parameter.itemsize:
            parameter.data = parameter.data.clone()
