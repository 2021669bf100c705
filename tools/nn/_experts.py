"""The experts of a mixture, which transformers keeps as stacked weights, on our operator."""

import functools
from typing import Any

import torch
from transformers.integrations.moe import ExpertsInterface

from .. import ops
from . import _reference
from ._devices import needs_gradient, obstacle
from ._fallback import record

# In a module that is ours: None, or once it is quantised, its bits.
MARK = "_kernelworks_experts"
QUANTIZED = ("codes_in", "codes_out")


def is_stacked(module: torch.nn.Module) -> bool:
    return {"has_gate", "has_bias", "is_transposed", "config"}.issubset(vars(module))


def weight_names(module: torch.nn.Module) -> tuple[str, str]:
    return "gate_up_proj" if module.has_gate else "up_proj", "down_proj"


def _mix(
    module: torch.nn.Module, x: torch.Tensor, chosen: torch.Tensor, shares: torch.Tensor
) -> torch.Tensor:
    """Each of `x`'s rows goes to its `chosen` experts. A number past the last stands for none."""
    linear: Any = ops.linear  # type: ignore[attr-defined, unused-ignore]
    names = weight_names(module)
    if vars(module).get(MARK):
        weights = [getattr(module, name) for name in QUANTIZED]
    else:
        weights = [getattr(module, name) for name in names]
        weights = [each.mT for each in weights] if module.is_transposed else weights
    biases = [getattr(module, f"{name}_bias") if module.has_bias else None for name in names]
    activate = module._apply_gate if module.has_gate else module.act_fn

    def project(rows: torch.Tensor, step: int, expert: int) -> torch.Tensor:
        bias = biases[step]
        return linear(rows, weights[step][expert], None if bias is None else bias[expert])

    experts, order = chosen.flatten().sort(stable=True)
    numbers, counts = (each.tolist() for each in experts.unique_consecutive(return_counts=True))
    rows = order // chosen.shape[-1]
    parts = [
        project(activate(project(part, 0, expert)), 1, expert)
        for expert, part in zip(numbers, x[rows].split(counts), strict=True)
        if expert < len(weights[0])
    ]
    total = torch.zeros_like(x, dtype=torch.float32)
    if parts:
        out = torch.cat(parts).float()
        total.index_add_(0, rows[: len(out)], out * shares.flatten()[order[: len(out)], None])
    return total.to(x.dtype)


def _forward(stock: Any, module: torch.nn.Module, /, *positional: Any, **options: Any) -> Any:
    x, *routing = *positional, *(options[n] for n in _ARGUMENTS[len(positional) :] if n in options)
    if not vars(module)[MARK]:
        weights = [getattr(module, name) for name in weight_names(module)]
        if torch.compiler.is_compiling() or needs_gradient(x, *routing, *weights):
            return stock(module, *positional, **options)
        found = obstacle("linear", x, *weights) or (len(routing) != 2 and "other arguments") or None
        record(module, "a mixture", found)
        if found or not x.is_cpu or type(x) is not torch.Tensor or torch.jit.is_tracing():
            return stock(module, *positional, **options)
    return _mix(module, x, *routing)


_ARGUMENTS = ("hidden_states", "top_k_index", "top_k_weights")
_get_experts = ExpertsInterface.get_interface


def _get_interface(self: Any, name: Any, default: Any) -> Any:
    return functools.partial(_dispatch, _get_experts(self, name, default))


def _dispatch(stock: Any, module: torch.nn.Module, /, *positional: Any, **options: Any) -> Any:
    if not hasattr(module, MARK):
        return stock(module, *positional, **options)
    return _forward(stock, module, *positional, **options)


ExpertsInterface.get_interface = _get_interface


def convert(module: torch.nn.Module) -> None:
    """Only if ours gives its numbers."""
    if (
        not is_stacked(module)
        or MARK in vars(module)
        or getattr(module, "_is_expert_parallel", False)
    ):
        return
    weight = getattr(module, "down_proj", None)
    if weight is None or not weight.is_cpu or obstacle("linear", weight, weight):
        return
    with _reference.undisturbed(weight.device), torch.no_grad():
        x, shares = _reference.noise((3, weight.shape[2 if module.is_transposed else 1]), (3, 2))
        chosen = torch.tensor([[0, 1], [1, 0], [2, 0]], device="cpu") % len(weight)
        given = x.to(weight.dtype), chosen, shares.abs().to(weight.dtype)
        try:
            found, expected = _mix(module, *given), type(module).forward(module, *given)
        except Exception:  # The module is anyone's, and whatever stops it leaves it unproven.
            return
    if _reference.agrees(found.float(), expected.float(), 1e-3 if weight.itemsize == 4 else 0.05):
        setattr(module, MARK, None)
