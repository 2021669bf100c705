"""The attention of diffusers' models, whose processors all end in PyTorch's function.

So a layer's `forward` runs under a mode that takes that call, and its processor stays as it is.
"""

import inspect
from dataclasses import dataclass
from typing import Any, Literal

import torch

from .. import ops
from . import _sparse
from ._attention import fit, scaled_dot_product_attention
from ._devices import obstacle
from ._fallback import record, warn_once
from ._ranges import can_be_read, ranges_of

_FORWARD, _HOOK = "_kernelworks_forward", "_kernelworks_hook"
# The blocks that `top_p` applies to: their self-attention, and where its text tokens are.
_Text = Literal["none", "first", "last"]
_BLOCKS: dict[str, tuple[str, _Text]] = {
    "WanTransformerBlock": ("attn1", "none"),
    "WanVACETransformerBlock": ("attn1", "none"),
    "FluxTransformerBlock": ("attn", "first"),
    "FluxSingleTransformerBlock": ("attn", "first"),
    "HunyuanVideoTransformerBlock": ("attn", "last"),
    "HunyuanVideoSingleTransformerBlock": ("attn", "last"),
    "HunyuanVideoTokenReplaceTransformerBlock": ("attn", "last"),
    "HunyuanVideoTokenReplaceSingleTransformerBlock": ("attn", "last"),
}


def _argument(name: str, module: torch.nn.Module, args: Any, kwargs: Any) -> Any:
    names = list(inspect.signature(type(module).forward).parameters)[1:]
    return (dict(zip(names, args, strict=False)) | kwargs).get(name)


@dataclass
class Steps:
    """A model's hook. Guidance repeats a timestep, and a higher one begins another picture."""

    dense: int
    done: int = 0
    timestep: float = float("-inf")

    def __call__(self, model: torch.nn.Module, args: Any, kwargs: Any) -> None:
        if not torch.compiler.is_compiling():
            timestep = float(torch.as_tensor(_argument("timestep", model, args, kwargs)).max())
            self.done = 0 if timestep > self.timestep else self.done + (timestep < self.timestep)
            self.timestep = timestep


@dataclass
class Sparsity:
    """A block's hook, which counts the text tokens that its attention will get."""

    top_p: float
    steps: Steps
    text: _Text
    tokens: int | None = 0

    def __call__(self, block: torch.nn.Module, args: Any, kwargs: Any) -> None:
        if self.text != "none" and not torch.compiler.is_compiling():
            text = _argument("encoder_hidden_states", block, args, kwargs)
            self.tokens = None if text is None else text.shape[1]

    def blocks(self, q: torch.Tensor, k: torch.Tensor, **options: Any) -> dict[str, Any]:
        """The operator's keywords. The text is seen by all, and sees all."""
        count = self.tokens or 0
        first = q.shape[1] - count if self.text == "last" else 0
        keep = torch.tensor([[[first, first + count]]], device=q.device)
        chosen = _sparse.blocks(q, k, top_p=self.top_p, keep=keep, **options)
        sabi, side = chosen["sabi"], _sparse.BLOCK[0]
        sabi[:, :, first // side : -(-(first + count) // side)] = torch.arange(sabi.shape[3])
        return chosen


@dataclass(eq=False)
class _Forward:
    """Stands where the hooks of diffusers and accelerate do, before or behind them."""

    layer: torch.nn.Module
    earlier: Any
    sparsity: Sparsity | None = None
    is_reverted: bool = False  # Behind another's hook, it cannot be taken out.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.is_reverted:
            return self.earlier(*args, **kwargs)
        if torch.compiler.is_compiling():  # It cannot trace the processors under a mode.
            record(self.layer, "attention", "torch.compile on a model of diffusers")
            return self.earlier(*args, **kwargs)
        with _Attention(self.layer, self.sparsity) as mode:
            result = self.earlier(*args, **kwargs)
        if not mode.was_called:
            record(self.layer, "attention", "a processor or back end with attention of its own")
        return result


class _Attention(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, layer: torch.nn.Module, sparsity: Sparsity | None) -> None:
        super().__init__()
        self.layer, self.sparsity, self.was_called = layer, sparsity, False

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is not torch._C._nn.scaled_dot_product_attention:
            return function(*args, **(kwargs or {}))
        self.was_called = True
        return self._attend(*args, **(kwargs or {}))

    def _attend(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        attn_mask: torch.Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> torch.Tensor:
        is_plain = fit(query.shape, key.shape, value.shape, attn_mask) and not is_causal
        is_plain = is_plain and (enable_gqa or query.shape[1] == key.shape[1])
        ranges = _padding(attn_mask, key) if is_plain else None
        bias = attn_mask if ranges is None else None
        found = "dropout" if dropout_p else obstacle("attention", query, key, value, bias=bias)
        record(self.layer, "attention", found)
        if found or not is_plain:
            given = attn_mask, dropout_p, is_causal, scale, enable_gqa
            return scaled_dot_product_attention(query, key, value, *given)
        q, k, v = (x.transpose(1, 2) for x in (query, key, value))
        options: dict[str, Any] = {"scale": scale, "key_range": ranges, "layout": "bsnd"}
        sparsity, trains = self.sparsity, self.layer.training and torch.is_grad_enabled()
        if sparsity and not trains and q.shape[1] == k.shape[1] >= _sparse.FROM_QUERIES:
            if not _sparse.is_possible(q) or bias is not None or sparsity.tokens is None:
                warn_once("top_p is left out of attention that is on a GPU, or whose mask has gaps")
            elif sparsity.steps.done >= sparsity.steps.dense:
                options |= sparsity.blocks(q, k, **options)
        out = ops.block_sparse_attention(q, k, v, bias=bias, no_wait=True, **options)  # type: ignore[attr-defined, unused-ignore]
        return out.transpose(1, 2)


def _padding(mask: Any, key: torch.Tensor) -> torch.Tensor | None:
    """The `key_range` of a mask that only hides keys at the ends."""
    if type(mask) is not torch.Tensor or mask.dtype is not torch.bool or not mask.numel():
        return None
    if mask.shape[1:] != (1, 1, key.shape[2]) or not can_be_read(mask.device):
        return None
    return ranges_of(mask[:, 0])


def is_attention(module: torch.nn.Module) -> bool:
    homes = (kind.__module__ for kind in type(module).__mro__)
    return hasattr(module, "set_processor") and any(h.startswith("diffusers.") for h in homes)


def is_ours(layer: torch.nn.Module) -> bool:
    return _FORWARD in vars(layer)


def sparse_blocks(model: torch.nn.Module) -> list[torch.nn.Module]:
    known = (module for module in model.modules() if type(module).__name__ in _BLOCKS)
    return [block for block in known if type(block).__module__.startswith("diffusers.")]


def has_steps(model: torch.nn.Module) -> bool:
    return "timestep" in inspect.signature(type(model).forward).parameters


def convert(model: torch.nn.Module, top_p: dict[torch.nn.Module, float], dense_steps: int) -> None:
    """`top_p` has the blocks that are to be sparse, and may have other modules."""
    revert(model)
    for layer in filter(is_attention, model.modules()):
        layer.forward = vars(layer)[_FORWARD] = _Forward(layer, layer.forward)
    steps = Steps(dense_steps)
    hooks: dict[torch.nn.Module, Any] = {model: steps} if dense_steps else {}
    for block in filter(top_p.__contains__, sparse_blocks(model)):
        name, text = _BLOCKS[type(block).__name__]
        hooks[block] = Sparsity(top_p[block], steps, text)
        vars(getattr(block, name))[_FORWARD].sparsity = hooks[block]
    for module, hook in hooks.items():
        vars(module)[_HOOK] = module.register_forward_pre_hook(hook, with_kwargs=True)


def revert(model: torch.nn.Module) -> None:
    for module in model.modules():
        if hook := vars(module).pop(_HOOK, None):
            hook.remove()
        if ours := vars(module).pop(_FORWARD, None):
            ours.is_reverted = True
            if module.forward is ours:
                del module.forward
                if module.forward != ours.earlier:
                    module.forward = ours.earlier
