"""summary: which parts of a model run on our kernels, and why the others do not."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import torch

from ..ops._quantized import values_in
from . import _diffusers, _layers
from ._devices import obstacle
from ._fallback import latest_obstacle
from ._quantize import bits_of
from ._source import names_in
from ._versions import HAS_TRANSFORMERS

if HAS_TRANSFORMERS:
    from . import _decoder, _experts, _transformers

Kind = Literal["linear", "attention", "experts", "norm", "other"]

_ATTENTION_NAME = re.compile(r"(Attention|Attn)(\d\w*|Layer|Block|Module|Head)?$")


@dataclass(frozen=True)
class Part:
    """A module, and the count of its own weights. `reason` is None if it runs on our kernels.

    `bits` is None unless its weights are quantised.
    """

    name: str
    layer: str
    kind: Kind
    reason: str | None
    weights: int = 0
    bits: int | None = None


@dataclass(frozen=True, repr=False)
class Summary:
    parts: tuple[Part, ...]

    @property
    def share(self) -> float:
        """Of the weights, those that our kernels read."""
        return self._share_of([part for part in self.parts if not part.reason])

    def _share_of(self, parts: list[Part]) -> float:
        return sum(part.weights for part in parts) / (sum(p.weights for p in self.parts) or 1)

    def __repr__(self) -> str:
        groups = defaultdict(list)
        for part in sorted(self.parts, key=lambda part: (bool(part.reason), part.kind)):
            groups[part.kind, part.layer, part.reason, part.bits].append(part)
        width = max(len(layer) for layer in ["Layer", *(part.layer for part in self.parts)])
        lines = [f"{'Kind':9}  {'Layer':{width}}  Count  Weights  Runs on"]
        for (kind, layer, reason, bits), parts in groups.items():
            where = (
                f"PyTorch: {reason}" if reason else "our kernels" + f", in int{bits}" * bool(bits)
            )
            share = self._share_of(parts)
            lines.append(f"{kind:9}  {layer:{width}}  {len(parts):5}  {share:7.1%}  {where}")
        return "\n".join([*lines, f"{self.share:.1%} of the weights run on our kernels."])


def summary(model: torch.nn.Module) -> Summary:
    """Print it for a table. A layer whose latest call fell back counts as PyTorch's."""
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"summary: model: expected a torch.nn.Module, not {type(model).__name__}")
    modules, parts = dict(model.named_modules()), []
    for part in parts_of(model):
        if not part.reason and (found := _call_obstacle(modules[part.name], part.kind)):
            part = replace(part, reason=f"it falls back because of {found}")
        parts.append(part)
    weights = {}
    counted: set[torch.Tensor] = set()
    # A tied weight counts once, and for us if one of its users is ours.
    for part in sorted(parts, key=lambda part: bool(part.reason)):
        own = set(modules[part.name].parameters(recurse=part.kind == "linear")) - counted
        counted |= own
        codes = {each for each in own if part.bits and each.dtype is torch.int8}
        weights[part.name] = sum(map(_count, own - codes)) + sum(map(values_in, codes))
    return Summary(tuple(replace(part, weights=weights[part.name]) for part in parts))


def _count(parameter: torch.Tensor) -> int:
    return 0 if torch.nn.parameter.is_lazy(parameter) else int(parameter.numel())


def _call_obstacle(module: torch.nn.Module, kind: Kind) -> str | None:
    if module in latest_obstacle or kind != "linear" or bits_of(module):
        return latest_obstacle.get(module)
    weight = module.weight
    # An offloaded weight is on no device between calls.
    is_offloaded = weight.is_meta and hasattr(module, "_hf_hook")
    return None if is_offloaded else obstacle("linear", weight, weight)


def parts_of(model: torch.nn.Module) -> Iterator[Part]:
    """As the model is built, whatever its calls will be."""
    joined = filter(_decoder.is_ours, model.modules()) if HAS_TRANSFORMERS else ()
    plans = filter(None, map(_decoder.plan_of, joined)) if HAS_TRANSFORMERS else ()
    norms = {norm for plan in plans if not plan.is_watched() for norm in plan.norms}
    for name, module in model.named_modules():
        if module in norms:
            yield Part(name, type(module).__name__, "norm", None)
        elif found := _classify(module):
            yield Part(name, type(module).__name__, *found, bits=bits_of(module))


def _classify(module: torch.nn.Module) -> tuple[Kind, str | None] | None:
    if isinstance(module, _layers.STOCK):
        return "linear", _why_not_our_linear(module)
    if HAS_TRANSFORMERS and _transformers.is_swappable(module):
        return "attention", _transformers.why_not_ours(module)
    if _diffusers.is_attention(module):
        return "attention", None if _diffusers.is_ours(module) else "not converted"
    if _is_attention(module) and not any(map(_is_attention, list(module.modules())[1:])):
        return "attention", "it has its own attention"
    own = list(module.parameters(recurse=False))
    if "Expert" in type(module).__name__ and any(parameter.ndim > 1 for parameter in own):
        if HAS_TRANSFORMERS and _experts.MARK in vars(module):
            return "experts", None
        return "experts", "not converted, or ours does not give its numbers"
    return ("other", "it is neither a linear layer nor attention") if own else None


def _why_not_our_linear(layer: torch.nn.Module) -> str | None:
    if isinstance(layer, torch.nn.modules.linear.NonDynamicallyQuantizableLinear):
        return "MultiheadAttention reads its weight itself"
    if not any(_layers.is_exactly(layer, kind) for kind in _layers.OURS + _layers.STOCK):
        return "it is a subclass of Linear, which may compute something else"
    if not _layers.has_its_classes_forward(layer):
        return "its forward was replaced"
    return None if isinstance(layer, _layers.OURS) else "not converted"


def _is_attention(module: torch.nn.Module) -> bool:
    calls = {"scaled_dot_product_attention", "get_interface"} & names_in(module)
    return bool(calls or _ATTENTION_NAME.search(type(module).__name__))
