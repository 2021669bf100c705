"""Runs a layer of a Llama kind of model in two calls of ours, for inference.

Python takes longer over a small model's layer than its kernels do. So a layer is examined once, and
each call then only makes sure that it is still as it was.
"""

import functools
import importlib
import inspect
import operator
import sys
from itertools import repeat
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers import DynamicCache
from transformers.utils import output_capturing

from ..ops import _operators  # type: ignore[attr-defined, unused-ignore]
from . import _reference
from ._cache import CACHES, Room
from ._fallback import latest_obstacle, unrecorded
from ._linear import EqualsItsBase, Linear
from ._model_attention import TOP_P, UNREAD_OPTIONS
from ._stand_in import StandIn

# No trial shows that a layer has no branch for long inputs or large values, so these were read.
_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3")
_ACTIVATIONS = ("silu", "gelu_tanh", "gelu", "relu")
# transformers has renamed it.
_CACHE_NAMES = ("cache", "past_key_values")
_PLAIN_TENSORS = {torch.nn.Parameter, torch.Tensor, type(None)}
_TAKEN = frozenset(UNREAD_OPTIONS) | {"is_causal"}
_GLOBAL_HOOKS = [vars(torch.nn.modules.module)[f"_global_forward_{n}hooks"] for n in ("", "pre_")]
_FORWARD = operator.attrgetter("forward")


class Plan:
    """What a layer was made of when ours gave its numbers. Raises if it cannot be ours."""

    def __init__(self, layer: torch.nn.Module):
        self.attention = attention = layer.self_attn
        self.home, prefix = sys.modules[type(attention).__module__], type(layer).__name__[:-12]
        sandwiched = hasattr(layer, "pre_feedforward_layernorm")
        before = layer.pre_feedforward_layernorm if sandwiched else layer.post_attention_layernorm
        self.norms = [layer.input_layernorm, *(getattr(attention, f"{n}_norm", None) for n in "qk")]
        self.norms += [before, *[None] * 2]
        if sandwiched:
            self.norms[-2:] = layer.post_attention_layernorm, layer.post_feedforward_layernorm
        linears = [getattr(attention, f"{name}_proj") for name in "qkvo"]
        linears += [getattr(layer.mlp, f"{name}_proj") for name in ("gate", "up", "down")]
        norms = list(filter(None, self.norms))
        named = [(attention, "Attention"), (layer.mlp, "MLP"), *((n, "RMSNorm") for n in norms)]
        if not all(type(each) is Linear for each in linears) or not all(
            type(module) is getattr(self.home, prefix + name, None) for module, name in named
        ):
            raise LookupError
        self.adds_one = prefix.startswith("Gemma")
        self._norm_states = list(map(vars, norms))
        self._eps = "eps" if self.adds_one else "variance_epsilon"

        # Lists, so that `holds` compares them with no loop in Python.
        self._modules = list(layer.modules())[1:]
        self._owners = [each._modules for each in layer.modules() for _ in each._modules]
        self._names = [name for each in layer.modules() for name in each._modules]
        self._children = list(map(operator.getitem, self._owners, self._names))
        self._states = list(map(vars, self._modules))
        self._types = list(map(type, self._modules))
        self._forwards = list(map(_FORWARD, self._types))
        self._hooks = _GLOBAL_HOOKS + [each._forward_pre_hooks for each in self._modules]
        self._hooks += [each._forward_hooks for each in self._modules if each is not attention]
        self._holders = [norm._parameters if norm else {"weight": None} for norm in self.norms]
        self._holders += [each._parameters for each in linears for _ in range(2)]
        self._keys = ["weight"] * len(self.norms) + ["weight", "bias"] * len(linears)
        self.tensors: list[Any] = list(map(operator.getitem, self._holders, self._keys))
        if not set(map(type, self.tensors)) <= _PLAIN_TENSORS:
            raise LookupError
        self.activation = _activation_of(layer.mlp.act_fn)

    def holds(self) -> bool:
        """Whether the layer has the same parts."""
        return (
            list(map(dict.get, self._owners, self._names)) == self._children
            and all(map(operator.is_, map(type, self._modules), self._types))
            and list(map(_FORWARD, self._types)) == self._forwards
            and all(map(operator.is_, map(dict.get, self._holders, self._keys), self.tensors))
        )

    def is_watched(self) -> bool:
        """Whether something must see what goes on inside it."""
        if any(self._hooks) or any(map(operator.contains, self._states, repeat("forward"))):
            return True
        # transformers' own stay for good, once any call has asked for a layer's outputs.
        hooks = self.attention._forward_hooks
        return bool(hooks) and (
            any(getattr(h, "__module__", None) != output_capturing.__name__ for h in hooks.values())
            or any(n.endswith("attentions") for n in output_capturing._active_collector.get() or ())
        )

    def run(self, x: torch.Tensor, options: dict[str, Any]) -> torch.Tensor | None:
        """None, with nothing changed, if the call has to take the plain path. Empties `options`."""
        attention, tensors = self.attention, self.tensors
        name = vars(attention.config).get("_attn_implementation_internal")
        angles, mask = options.pop("position_embeddings", None), options.pop("attention_mask", None)
        cache = options.pop(_CACHE_NAMES[0], None)
        cache = options.pop(_CACHE_NAMES[1], cache)
        eps, *others = set(map(operator.getitem, self._norm_states, repeat(self._eps)))
        if (
            others
            or angles is None
            or type(name) is not StandIn
            or type(cache) not in CACHES
            or not _TAKEN.issuperset(options)
            or options.get("output_attentions")
            or (attention.training and attention.attention_dropout)
            or x.ndim != 3
            or (torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors))
        ):
            return None
        norms = tensors[:6]
        if self.adds_one:
            norms = [None if weight is None else 1 + weight.float() for weight in norms]
        softcap = vars(attention).get("attn_logit_softcapping")
        is_plain = name is StandIn.SDPA and mask is None and softcap is None
        is_plain &= options.get("is_causal") is None
        tokens, size = x.shape[1], attention.head_dim
        kv_heads = attention._modules["k_proj"].out_features // size
        room = Room(cache, attention.layer_idx, x, kv_heads, size)
        attends = is_plain and room.is_all and (tokens == 1 or not vars(attention).get(TOP_P))
        scale = attention.scaling if attends else None
        causal = tokens > 1 and bool(getattr(attention, "is_causal", True))
        native, framework = _operators._native, _operators._bridge.framework
        given = x, *angles, room.keys, room.values, room.past, scale, causal, eps
        try:
            out = native.decoder_attention(framework, 0, *given, *norms[:3], *tensors[6:12])
        except (BufferError, NotImplementedError, TypeError, ValueError):
            return None  # Such as weights of another dtype. The plain path knows what to do.
        keys, values = room.commit(options)
        if not attends:
            queries = out.unflatten(-1, (-1, size)).transpose(1, 2)
            function = self.home.ALL_ATTENTION_FUNCTIONS.get_interface(
                name, self.home.eager_attention_forward
            )
            options |= {} if softcap is None else {"softcap": softcap}
            options |= {"dropout": 0.0, "scaling": attention.scaling}
            out = function(attention, queries, keys, values, mask, **options)[0].flatten(2)
        elif latest_obstacle:
            latest_obstacle.pop(attention, None)
        return native.decoder_rest(
            framework, 0, x, out, self.activation, eps, *norms[3:], *tensors[12:]
        )


# A layer that differed, or that has parts of other kinds, is not here.
_plans: WeakKeyDictionary[torch.nn.Module, Plan] = WeakKeyDictionary()
_differed: WeakKeyDictionary[torch.nn.Module, Plan] = WeakKeyDictionary()


def plan_of(layer: torch.nn.Module) -> Plan | None:
    """Examines the layer again if it has changed."""
    if (plan := _plans.get(layer)) and plan.holds():
        return plan
    _plans.pop(layer, None)
    if layer in _differed and _differed[layer].holds():
        return None
    try:
        plan = Plan(layer)
    except (AttributeError, LookupError):
        return None
    if plan.is_watched() or not all(each is None or each.is_cpu for each in plan.tensors):
        return None
    with _reference.undisturbed(torch.device("cpu")), torch.no_grad(), unrecorded(layer):
        agrees = _agrees(layer, plan)
    if agrees is not None:
        (_plans if agrees else _differed)[layer] = plan
    return plan if agrees else None


def _activation_of(function: torch.nn.Module) -> str:
    x = torch.linspace(-30, 30, 601, device="cpu", dtype=torch.float32)
    with _reference.undisturbed(x.device):
        expected = type(function).forward(function, x.clone())
        for name in _ACTIVATIONS:
            found = _operators.gated_activation(x, torch.ones_like(x), activation=name)
            if torch.allclose(found, expected, atol=2e-5) and not list(function.parameters()):
                return name
    raise LookupError


def _agrees(layer: torch.nn.Module, plan: Plan) -> bool | None:
    """On a prefill and then a step of decoding. None if ours cannot take a call as things stand."""
    weight, size = plan.tensors[0], plan.attention.head_dim
    shapes = (2, 4, weight.shape[0]), (2, 4, size // 2)
    x, turns = _reference.noise(*shapes)
    # Small, so that what the layer adds is not lost in the rounding of the sum.
    x = (x / 64).to(weight.dtype)
    angles = [f(turns).repeat(1, 1, 2).to(weight.dtype) for f in (torch.cos, torch.sin)]
    stock: Any = type(layer).__mro__[1]
    name = next(n for n in _CACHE_NAMES if n in inspect.signature(stock.forward).parameters)
    is_exact = all(each is None or each.dtype is torch.float32 for each in plan.tensors)
    ours, theirs = DynamicCache(), DynamicCache()
    for part in slice(0, 3), slice(3, 4):
        options = {"position_embeddings": [each[:, part] for each in angles]}
        if (found := plan.run(x[:, part], options | {name: ours})) is None:
            return None
        expected = stock.forward(layer, x[:, part], **options | {name: theirs})
        error, added = (found - expected).float().norm(), (expected - x[:, part]).float().norm()
        if not error <= (1e-3 if is_exact else 0.06) * added:
            return False
    return True


@functools.cache
def _ours(stock: Any) -> type:
    @functools.wraps(stock.forward)
    def forward(self: torch.nn.Module, /, *positional: Any, **options: Any) -> Any:
        x = positional[0] if len(positional) == 1 else None
        if (
            not torch.compiler.is_compiling()
            and type(x) is torch.Tensor
            and not _operators._bridge.needs_dispatcher(x)
            and (plan := plan_of(self))
            and not plan.is_watched()
            and (out := plan.run(x, options.copy())) is not None
        ):
            return out
        return stock.forward(self, *positional, **options)

    body = {"forward": forward, "__module__": __name__, "__qualname__": stock.__name__}
    return EqualsItsBase(stock.__name__, (stock,), body)


def __getattr__(name: str) -> type:
    """For pickle, which looks a class up by its name."""
    if (family := name.removesuffix("DecoderLayer").lower()) not in _FAMILIES:
        raise AttributeError(name)
    return _ours(getattr(importlib.import_module(_home(family)), name))


def _home(family: str) -> str:
    return f"transformers.models.{family}.modeling_{family}"


def is_ours(module: torch.nn.Module) -> bool:
    return type(module).__module__ == __name__


def convert(module: torch.nn.Module) -> None:
    """Its linear layers and its attention must be ours already."""
    kind: Any = type(module)
    family = kind.__name__.removesuffix("DecoderLayer").lower()
    if family in _FAMILIES and kind.__module__ == _home(family):
        module.__class__ = _ours(kind)
    if is_ours(module):
        plan_of(module)


def revert(module: torch.nn.Module) -> None:
    if is_ours(module):
        module.__class__ = type(module).__mro__[1]
        _plans.pop(module, None)
        _differed.pop(module, None)
