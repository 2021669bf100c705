"""torch.nn.Linear on our operator."""

import torch

from .. import ops
from ._devices import obstacle
from ._fallback import record


def is_quantized(weight: torch.Tensor | None) -> bool:
    return weight is not None and weight.dtype is torch.int8 and weight.ndim == 3


def linear(layer: torch.nn.Module, x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    bias = layer.bias
    found = None if is_quantized(weight) else obstacle("linear", x, weight, bias=bias)
    record(layer, "linear", found)
    if found:
        return torch.nn.functional.linear(x, weight, bias)
    return ops.linear(x, weight, bias)  # type: ignore[attr-defined, unused-ignore]


class EqualsItsBase(type):
    """Quantisers, among others, look a layer's exact class up in a table, and skip a subclass."""

    def _stock(cls) -> type:
        return cls if isinstance(cls.__mro__[1], EqualsItsBase) else cls.__mro__[1]

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._stock()

    def __hash__(cls) -> int:
        return type.__hash__(cls._stock())


class Linear(torch.nn.Linear, metaclass=EqualsItsBase):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return linear(self, input, self.weight)

    def __prepare_scriptable__(self) -> None:
        raise RuntimeError(
            "kernelworks.nn: torch.jit.script cannot compile our layers; "
            "call nn.revert(model) first, or use torch.compile or torch.export"
        )
