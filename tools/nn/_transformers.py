"""`attn_implementation="kernelworks"`, which importing this registers."""

import functools
import inspect
import sys
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel, pytorch_utils
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from .. import ops
from ._attention import attention_obstacle, autocast
from ._fallback import warn_of_fallback, warn_once
from ._linear import linear
from ._masks import RangeMask, make_mask

NAME = "kernelworks"
SPARSE_BLOCK = (64, 64)
# Below this many queries, choosing blocks costs more than it saves.
SPARSE_FROM = 1024
# A sliding window is also in the mask.
_KNOWN_OPTIONS = ("is_causal", "position_bias", "s_aux", "sliding_window", "softcap")
_TOP_P = "_kernelworks_top_p"


class Conv1D(pytorch_utils.Conv1D):  # type: ignore[misc]
    """GPT-2's linear layer, whose weight is (inputs, outputs)."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return linear(x, self.weight.T, self.bias)


REPLACEMENTS: dict[type, type] = {pytorch_utils.Conv1D: Conv1D}


def convert_attention(model: torch.nn.Module, top_p: float | None) -> bool:
    """Whether any attention is now ours."""
    converted = False
    for module in model.modules():
        if isinstance(module, PreTrainedModel):
            if not module._can_set_attn_implementation():
                warn_once(f"{module.config.model_type} has its own attention, which stays as it is")
            elif module.config._attn_implementation != NAME:
                module.set_attn_implementation(NAME)
            converted |= module.config._attn_implementation == NAME
        # Not in the config, which save_pretrained writes out.
        if hasattr(module, "config"):
            setattr(module, _TOP_P, top_p)
    return converted


def attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None = None,
    dropout: float = 0.0,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Takes (batch, heads, sequence, size), and returns (batch, sequence, heads, size)."""
    if options.get("block_indices") is not None:
        # Such a model makes a mask of them only for the implementations that it knows.
        raise NotImplementedError(
            f"kernelworks.nn: {type(module).__name__} picks its own blocks; "
            'call set_attn_implementation("sdpa")'
        )
    q, k, v = autocast(query, key, value)
    mask, key_range, bias = attention_mask, None, options.get("position_bias")
    if isinstance(mask, RangeMask):
        key_range, mask = (mask.key_range if mask.full is None else None), mask.full
    if mask is not None:
        bias = _sum_of(mask, bias)
    causal = attention_mask is None and q.shape[2] > 1 and _is_causal(module, options)

    obstacle = _unknown_option(module, options) or attention_obstacle(q, k, v, bias, dropout)
    if obstacle or not (q.shape[0] == k.shape[0] == v.shape[0]):
        warn_of_fallback("attention", obstacle or "queries that the batch shares")
        options |= {"dropout": dropout, "scaling": scaling, "is_causal": causal}
        return _stock_attention(module, query, key, value, attention_mask, options)

    softcap, sinks = options.get("softcap"), options.get("s_aux")
    top_p = getattr(module, _TOP_P, None)
    if top_p and q.shape[2] >= SPARSE_FROM and not module.training:
        plain = key_range is not None and bias is None and softcap is None and sinks is None
        plain &= q.is_cpu
        if plain and isinstance(attention_mask, RangeMask) and attention_mask.causal_spans:
            return _sparse(q, k, v, attention_mask.causal_spans, scaling, top_p), None
        warn_once("top_p is left out of attention that is compiled, on CUDA or not plainly causal")
    result = ops.block_sparse_attention(  # type: ignore[attr-defined, unused-ignore]
        q.transpose(1, 2),
        k.transpose(1, 2),
        v.transpose(1, 2),
        scale=scaling,
        causal=causal,
        return_lse=sinks is not None,
        key_range=key_range,
        bias=bias,
        softcap=softcap,
        layout="bsnd",
        no_wait=True,  # The ranges are of our own making.
    )
    if sinks is None:
        return result, None
    out, lse = result
    return (out * torch.sigmoid(lse.mT - sinks)[..., None]).to(out.dtype), None


def _plain_attention(kind: Any) -> Any:
    """The function with which a model's own file spells out its attention."""
    return getattr(sys.modules.get(kind.forward.__module__), "eager_attention_forward", None)


@functools.cache
def _read_options(kind: type) -> tuple[str, ...]:
    plain = _plain_attention(kind)
    parameters = list(inspect.signature(plain).parameters)[5:] if plain else []
    return tuple(name for name in parameters if name not in _KNOWN_OPTIONS)


# torch.compile calls it while tracing.
_extra_options = torch.compiler.assume_constant_result(lambda kind: _read_options(kind))


def _unknown_option(module: torch.nn.Module, options: dict[str, Any]) -> str | None:
    """An argument that this model's attention reads, and that ours would ignore."""
    if options.get("output_attentions"):
        return "output_attentions"
    for name in _extra_options(type(module)):
        if options.get(name) is not None:
            return f"the argument '{name}'"
    return None


def _is_causal(module: torch.nn.Module, options: dict[str, Any]) -> bool:
    given = options.get("is_causal")
    return bool(getattr(module, "is_causal", False) if given is None else given)


def _sum_of(mask: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    if bias is None:
        return mask
    return bias.masked_fill(~mask, -torch.inf) if mask.dtype is torch.bool else bias + mask


def _sparse(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    spans: list[tuple[int, int, int]],
    scale: float | None,
    top_p: float,
) -> torch.Tensor:
    """One sequence at a time, so that its first block holds its first real tokens."""
    operators: Any = ops
    out = q.new_zeros(q.shape[0], q.shape[2], q.shape[1], v.shape[3])
    same: dict[str, Any] = {"block_shape": SPARSE_BLOCK, "scale": scale}
    same |= {"causal": True, "causal_align": "bottom_right"}
    for index, (padded, first, end) in enumerate(spans):
        queries = q[index, None, :, padded:]
        keys, values = (x[index, None, :, first:end] for x in (k, v))
        sabi = operators.select_blocks(queries, keys, top_p=top_p, **same)
        found = operators.block_sparse_attention(queries, keys, values, sabi, **same)
        out[index, padded:] = found[0].transpose(0, 1)
    return out


def _stock_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    options: dict[str, Any],
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """SDPA where it can do the work, and otherwise the model's own plain attention."""
    if isinstance(mask, RangeMask):
        mask = mask.expanded()
    function = sdpa_attention_forward
    beyond_sdpa = any(options.get(name) is not None for name in ("softcap", "s_aux"))
    if beyond_sdpa or _unknown_option(module, options):
        function = _plain_attention(type(module)) or function
        if options["is_causal"]:
            mask = query.new_full((query.shape[2], key.shape[2]), -torch.inf).triu(1)[None, None]
        elif mask is not None and mask.dtype is torch.bool:
            mask = _sum_of(mask, query.new_zeros(mask.shape))
    return function(module, query, key, value, mask, **options)  # type: ignore[no-any-return]


AttentionInterface.register(NAME, attention)
AttentionMaskInterface.register(NAME, make_mask)
