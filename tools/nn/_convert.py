"""convert and revert, which change a model in place."""

from collections.abc import Iterable
from typing import TypeVar

import torch

from . import _diffusers, _layers, _quantize
from ._fallback import latest_obstacle, warn_once
from ._summary import parts_of
from ._versions import HAS_TRANSFORMERS

if HAS_TRANSFORMERS:
    from . import _decoder, _experts, _saving, _transformers

Model = TypeVar("Model", bound=torch.nn.Module)


def convert(
    model: Model,
    *,
    top_p: float | None = None,
    weights: str | None = None,
    dense_layers: Iterable[int] = (),
    dense_steps: int = 0,
) -> Model:
    """Runs `model`'s linear layers, and attention of transformers or diffusers, on our kernels.

    It changes `model` in place and returns it. The parameters stay the same objects, so tied
    weights, optimisers and checkpoints go on working. With `top_p`, a long causal prefill, and a
    diffusion transformer's self-attention, keep only the key blocks that hold that share of a
    softmax on average, and so are approximate. The layers whose numbers are in `dense_layers`, and
    the first `dense_steps` of each denoising, stay exact.

    With `weights` of "int4" or "int8", the weights are replaced by smaller, approximate ones. Such
    a model is for inference on the CPU, and cannot be reverted.
    """
    modules = _modules_of(model, "convert")
    shares = _shares_of_layers(model, top_p, dense_layers)
    if not isinstance(dense_steps, int) or dense_steps < 0:
        raise ValueError(f"convert: dense_steps: expected a count of steps, not {dense_steps!r}")
    if dense_steps and not _diffusers.has_steps(model):
        raise ValueError("convert: dense_steps: this model's forward takes no timestep")
    layers = _layers_to_quantize(model, weights) if weights is not None else {}
    for module in modules:
        for stock, ours in zip(_layers.STOCK, _layers.OURS, strict=True):
            if _layers.is_exactly(module, stock):
                _layers.swap_class(module, stock, ours)
                _align(module)
        if HAS_TRANSFORMERS:
            _experts.convert(module)
    if layers:
        _replace_weights(model, layers)
    _diffusers.convert(model, shares, dense_steps)
    if HAS_TRANSFORMERS:
        _transformers.convert_attention(model, shares)
        for module in modules:
            _decoder.convert(module)
    parts = list(parts_of(model))
    for part in parts:
        if part.reason and part.kind != "other":
            warn_once(f"{part.layer} is left out: {part.reason}")
    is_ours = any(part.kind == "attention" and not part.reason for part in parts)
    if top_p is not None and not (shares and is_ours):
        warn_once("top_p has no effect: none of this model's attention is ours and can be sparse")
    return model


def revert(model: Model) -> Model:
    """Undoes `convert`, or `attn_implementation="kernelworks"`, in place, and returns `model`."""
    modules = _modules_of(model, "revert")
    if any(map(_quantize.bits_of, modules)):
        raise ValueError("revert: this model's weights are quantised for good; load it again")
    for module in modules:
        if HAS_TRANSFORMERS:
            _decoder.revert(module)
            vars(module).pop(_experts.MARK, None)
        for stock, ours in zip(_layers.STOCK, _layers.OURS, strict=True):
            if _layers.is_exactly(module, ours):
                _layers.swap_class(module, ours, stock)
    _diffusers.revert(model)
    if HAS_TRANSFORMERS:
        _transformers.revert_attention(model)
    return model


def _shares_of_layers(
    model: torch.nn.Module, top_p: float | None, dense_layers: Iterable[int]
) -> dict[torch.nn.Module, float]:
    if top_p is not None and not 0 < top_p <= 1:
        raise ValueError(f"convert: top_p: must be above 0 and at most 1, and is {top_p}")
    layers = _diffusers.sparse_blocks(model)
    layers += filter(_transformers.is_swappable, model.modules()) if HAS_TRANSFORMERS else ()
    if not isinstance(dense_layers, Iterable):
        raise TypeError(
            f"convert: dense_layers: expected their numbers, as in range({dense_layers})"
        )
    dense = set()
    for number in dense_layers:
        if number not in range(-len(layers), len(layers)):
            raise ValueError(
                f"convert: dense_layers: {number!r} is not one of the {len(layers)} layers"
            )
        dense.add(layers[number])
    return {layer: top_p for layer in layers if top_p and layer not in dense}


def _layers_to_quantize(model: torch.nn.Module, weights: str) -> dict[str, int]:
    if weights not in _quantize.BITS:
        raise ValueError(f"convert: weights: expected 'int4' or 'int8', not {weights!r}")
    bits = _quantize.BITS[weights]
    if earlier := min(filter(None, map(_quantize.bits_of, model.modules())), default=None):
        if earlier != bits:
            raise ValueError(
                f"convert: weights: they are int{earlier} already; load the model again"
            )
        return {}
    if not (layers := _quantize.chosen_layers(model, bits)):
        raise ValueError("convert: weights: this model has no layer that can be quantised")
    return layers


def _replace_weights(model: torch.nn.Module, layers: dict[str, int]) -> None:
    if HAS_TRANSFORMERS:
        _transformers.own_configs(model)
        for module in model.modules():
            _decoder.revert(module)  # It would keep the old weights alive.
    proven = {
        name: bits
        for name, bits in layers.items()
        if isinstance(module := model.get_submodule(name), _layers.OURS)
        or _experts.MARK in vars(module)
    }
    # Any weight that is still mapped from the model's file keeps all of that in memory. So the rest
    # are copied, before the output layer adds to the peak.
    least = min(layers.values())
    _quantize.quantize(model, {name: bits for name, bits in proven.items() if bits == least})
    for parameter in model.parameters():
        if type(parameter) is torch.nn.Parameter and parameter.dtype is not torch.int8:
            parameter.data = parameter.data.clone()
    _quantize.quantize(model, {name: bits for name, bits in proven.items() if bits != least})
    if HAS_TRANSFORMERS:
        _saving.describe(model)


def _modules_of(model: torch.nn.Module, function: str) -> list[torch.nn.Module]:
    """Also forgets how their calls went."""
    if not isinstance(model, torch.nn.Module):
        found = type(model).__name__
        raise TypeError(f"{function}: model: expected a torch.nn.Module, not {found}")
    for module in model.modules():
        latest_obstacle.pop(module, None)
    return list(model.modules())


def _align(layer: torch.nn.Module) -> None:
    """Weights that are mapped from a file may be unaligned, and each call would then copy them."""
    for parameter in layer.parameters(recurse=False):
        if type(parameter) is torch.nn.Parameter and parameter.data_ptr() % parameter.itemsize:
            parameter.data = parameter.data.clone()
