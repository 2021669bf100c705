"""Replaces a model's weights by ones of 4 or 8 bits."""

import contextlib
import ctypes
import dis
import functools
import inspect
import itertools
import mmap
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .. import ops
from . import _layers
from ._devices import obstacle
from ._linear import is_quantized
from ._versions import HAS_TRANSFORMERS

if HAS_TRANSFORMERS:
    from . import _experts

BITS = {"int4": 4, "int8": 8}
# Below this, a weight would gain little or grow. Adapters are that narrow.
_LEAST_SIDE = 32
_HUGE_PAGE = 2 << 20
# Methods that build a model, and never run it.
_SET_UP = ("__init__", "_init", "init", "reset", "tie", "_tie", "resize", "_resize", "from_")


def bits_of(module: Any) -> int | None:
    if is_quantized(module._parameters.get("weight")):
        return vars(module).get("weight_bits")  # type: ignore[no-any-return]
    return vars(module).get(_experts.MARK) if HAS_TRANSFORMERS else None


def chosen_layers(model: torch.nn.Module, bits: int) -> dict[str, int]:
    """Their bits, by name. Raises before anything has changed."""
    read = frozenset().union(*map(_read_directly, set[Any](map(type, model.modules()))))
    heads = (getattr(module, "get_output_embeddings", None) for module in model.modules())
    outputs = [head() for head in heads if head]
    chosen = {}
    for name, module in model.named_modules():
        weights = list(_weights_of(module))
        if not weights or name.rpartition(".")[2] in read:
            continue
        if not all(weight.is_cpu for weight in weights):
            raise ValueError(f"convert: weights: {name} is on {weights[0].device}, not the CPU")
        if any(min(w.shape[-2:]) < _LEAST_SIDE or obstacle("linear", w, w) for w in weights):
            continue
        if not all(torch.stack(weight.detach().aminmax()).isfinite().all() for weight in weights):
            raise ValueError(f"convert: weights: {name} holds a NaN or an infinity")
        # An output layer's errors reach the logits as they are, so it stays one step finer.
        if (own := 2 * bits if any(module is output for output in outputs) else bits) <= 8:
            chosen[name] = own
    return chosen


def _weights_of(module: torch.nn.Module) -> Iterator[torch.Tensor]:
    """As (..., n, k), if the module is one that can be quantised."""
    if bits_of(module):
        return
    is_linear = any(type(module) is kind for kind in _layers.OURS + _layers.STOCK)
    if HAS_TRANSFORMERS and _experts.is_stacked(module):
        for name in _experts.weight_names(module):
            weight = getattr(module, name)
            yield weight.mT if module.is_transposed else weight
    elif is_linear and "weight" in module._parameters and _layers.has_its_classes_forward(module):
        yield module.weight if isinstance(module, torch.nn.Linear) else module.weight.T


@functools.cache
def _read_directly(kind: type) -> frozenset[str]:
    """The layers whose `.weight` the methods of this class use, and so must find as it was."""
    names = set()
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        method = inspect.unwrap(method)
        if not name.startswith(_SET_UP) and "PreTrainedModel." not in method.__qualname__:
            steps = (step for step in dis.get_instructions(method) if step.opname != "EXTENDED_ARG")
            for one, then in itertools.pairwise(steps):
                if (one.opname, then.opname, then.argval) == ("LOAD_ATTR", "LOAD_ATTR", "weight"):
                    names.add(one.argval)
    return frozenset(names)


def placed(weight: torch.Tensor) -> torch.Tensor:
    """A copy on huge pages, from which decoding reads about a fifth faster."""
    if weight.is_meta or weight.data_ptr() % _HUGE_PAGE == 0:
        return weight
    if (size := weight.numel()) < _HUGE_PAGE:
        return weight.clone()
    memory = mmap.mmap(-1, size + _HUGE_PAGE, mmap.MAP_PRIVATE)
    start = -torch.frombuffer(memory, dtype=torch.int8).data_ptr() % _HUGE_PAGE
    with contextlib.suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE, start, size)
    copy = torch.frombuffer(memory, dtype=torch.int8, count=size, offset=start)
    return copy.view(weight.shape).copy_(weight)


def quantize(model: torch.nn.Module, layers: Mapping[str, int], is_loading: bool = False) -> None:
    """One weight at a time. While a model `is_loading`, it only gets weights of the right shape."""

    def packed(weight: torch.Tensor, bits: int) -> torch.Tensor:
        if weight.ndim == 3:
            return torch.stack([packed(each, bits) for each in weight])
        if is_loading:
            row = torch.zeros(1, weight.shape[1], device="cpu")
            width = ops.quantize_weight(row, bits=bits).shape[2]
            return weight.new_empty(1, weight.shape[0] + 16, width, dtype=torch.int8)
        return ops.quantize_weight(weight.detach(), bits=bits)

    for name, bits in layers.items():
        module: Any = model.get_submodule(name)
        results = [torch.nn.Parameter(placed(packed(w, bits)), False) for w in _weights_of(module)]
        if "weight" in module._parameters:
            module.weight, module.weight_bits = results[0], bits
        else:
            for old, new, result in zip(
                _experts.weight_names(module), _experts.QUANTIZED, results, strict=True
            ):
                delattr(module, old)
                setattr(module, new, result)
            setattr(module, _experts.MARK, bits)
        module._is_hf_initialized = True
        # glibc would keep most of the aligned memory that was just freed, and never use it again.
        ctypes.CDLL(None).malloc_trim(0)
