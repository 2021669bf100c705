"""Finds out by trial whether a model's own attention function computes what our kernel does."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from . import _reference

_HEADS, _S_Q, _S_KV, _HEAD_SIZE = 4, 5, 7, 8


class _Layer:
    """All that the function may read of its layer. What else it reads, our kernel would ignore."""

    training = False

    def __init__(self, groups: int, sinks: torch.Tensor | None) -> None:
        self.num_key_value_groups, self.sinks = groups, sinks

    def __getattr__(self, name: str) -> None:
        raise LookupError(name)


@functools.cache
def _is_the_same(function: Callable[..., Any], groups: int, given: tuple[str, ...]) -> bool:
    scores = 2, _HEADS, _S_Q, _S_KV
    with _reference.undisturbed(torch.device("cpu")):
        kv = [(2, _HEADS // groups, _S_KV, _HEAD_SIZE)] * 2
        q, k, v, mask, bias, sinks = _reference.noise(
            (2, _HEADS, _S_Q, _HEAD_SIZE), *kv, (2, 1, _S_Q, _S_KV), scores, (_HEADS,)
        )
        samples = {"scaling": 0.7, "softcap": 1.5, "position_bias": bias, "s_aux": sinks}
        options = {"scaling": None} | {name: samples[name] for name in given if name in samples}
        layer = _Layer(groups, options.get("s_aux"))
        try:
            code = inspect.unwrap(function).__code__
            if (set(given) - set(samples)) & {*code.co_varnames, *code.co_consts}:
                return False
            # A clamp shows only in large scores, and a causality of its own only without a mask.
            return all(
                _reference.agrees(
                    function(layer, size * q, k, v, added, dropout=0.0, **options)[0],
                    _expected(size * q, k, v, added, options),
                    1e-3,
                )
                for size, added in [(1, mask), (30, mask), (1, None)]
            )
        except Exception:  # The function is anyone's, and whatever stops it leaves it unproven.
            return False


# `given` names the arguments that are not None. torch.compile calls it while tracing.
is_the_same = torch.compiler.assume_constant_result(lambda *key: _is_the_same(*key))


def _expected(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    mask: torch.Tensor | None,
    options: dict[str, Any],
) -> torch.Tensor:
    bias = options.get("position_bias", 0) + (0 if mask is None else mask)
    scale = options["scaling"] or _HEAD_SIZE**-0.5
    out, lse = _reference.attention(q, k, v, scale, bias, options.get("softcap"))
    return with_sinks(out, lse, options["s_aux"]) if "s_aux" in options else out


def with_sinks(out: torch.Tensor, lse: torch.Tensor, sinks: torch.Tensor) -> torch.Tensor:
    """A sink is one more score in each softmax of its head, whose value is 0."""
    return (out * torch.sigmoid(lse.mT - sinks)[..., None]).to(out.dtype)
