"""The attention functions of transformers, `sdpa` and a model's own `eager`, on our operator."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.utils import output_capturing

from .. import ops
from . import _eager, _paged, _sparse
from ._attention import fit
from ._deferred import real
from ._devices import needs_gradient, obstacle
from ._fallback import record, warn_once
from ._masks import RangeMask, additive, with_ranges

Function = Callable[..., tuple[torch.Tensor, torch.Tensor | None]]

TOP_P = "_kernelworks_top_p"
_SDPA_OPTIONS = ("dropout", "scaling", "is_causal", "position_bias")
_EAGER_OPTIONS = (*_SDPA_OPTIONS, "softcap", "s_aux")
# What else models hand to attention, and neither `sdpa` nor `eager` reads.
UNREAD_OPTIONS = (
    # For other implementations. The mask says the same.
    *("sliding_window", "indices", "position_ids", "deterministic", "seq_idx"),
    *("cu_seq_lens_q", "cu_seq_lens_k", "max_length_q", "max_length_k"),
    # For other parts of the model.
    *(_paged.OPTIONS if _paged.IS_SUPPORTED else ()),
    *("use_cache", "cache_position", "return_dict", "logits_to_keep", "num_items_in_batch"),
    *("output_attentions", "output_hidden_states", "output_router_logits"),
    *("labels", "shift_labels", "token_type_ids", "interpolate_pos_encoding"),
    *("input_ids", "grid_thw", "image_grid_thw", "video_grid_thw", "mm_token_type_ids"),
)
# They return the weights of `eager` attention without being asked.
_USERS_OF_WEIGHTS = ("bridgetower",)


def like_sdpa(
    eager: Function | None,
    module: torch.nn.Module,
    /,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    **options: Any,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Takes (batch, heads, sequence, size), and returns (batch, sequence, heads, size)."""
    causal = options.get("is_causal")
    if causal is None:
        causal = getattr(module, "is_causal", True)
    causal = bool(causal and attention_mask is None and query.shape[2] > 1)
    wants_weights = eager is not None and options.get("output_attentions")
    found = "output_attentions" if wants_weights else _option_obstacle(options, _SDPA_OPTIONS)
    # Beside a position bias, `sdpa` masks with the lowest float, as `eager` always does.
    is_finite = options.get("position_bias") is not None
    out = _attend(module, query, key, value, attention_mask, options, causal, is_finite, found)
    if out is not None:
        return out, None
    key, value, mask = map(real, (key, value, attention_mask))
    if eager is None or not wants_weights:
        return sdpa_attention_forward(module, query, key, value, mask, **options)  # type: ignore[no-any-return]
    if causal:
        mask = query.new_ones(1, 1, query.shape[2], key.shape[2], dtype=torch.bool).tril()
    if mask is not None and mask.dtype is torch.bool:
        mask = additive(mask, query.dtype)
    return eager(module, query, key, value, mask, **options)


def like_eager(
    eager: Function,
    module: torch.nn.Module,
    /,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *positional: Any,
    **options: Any,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """`eager` is the function with which the model's own file spells out its attention."""
    found = weights_obstacle(module) or _option_obstacle(options, _EAGER_OPTIONS)
    if positional:
        found = "arguments without names"
    elif _weights_are_wanted(module, options):
        found = "output_attentions"
    elif attention_mask is not None and not attention_mask.dtype.is_floating_point:
        found = f"a mask of {attention_mask.dtype} in `eager` attention"
    elif not found and not _is_plain(eager, module, query.shape[1] != key.shape[1], options):
        found = f"a formula of its own in {type(module).__name__}"
    out = _attend(module, query, key, value, attention_mask, options, False, True, found)
    if out is not None:
        return out, None
    return eager(module, query, *map(real, (key, value, attention_mask)), *positional, **options)


def _option_obstacle(options: dict[str, Any], known: tuple[str, ...]) -> str | None:
    for name, value in options.items():
        if value is not None and name not in known and name not in UNREAD_OPTIONS:
            return f"the argument '{name}'"
    return "dropout" if options.get("dropout") else None


def weights_obstacle(layer: torch.nn.Module) -> str | None:
    """`eager` also returns the softmax's weights, which we never make. Who might read them?"""
    home = type(layer).__module__.split(".")
    if home[:2] != ["transformers", "models"] or home[2] in _USERS_OF_WEIGHTS:
        return "code that may read the weights of `eager` attention"
    for hook in layer._forward_hooks.values():
        if getattr(hook, "__module__", None) != output_capturing.__name__:
            return "a hook that may read the weights of `eager` attention"
    return None


def _weights_are_wanted(module: torch.nn.Module, options: dict[str, Any]) -> bool:
    """Many models tell attention nothing of it: a hook or a layer above picks the weights up."""
    by_default = getattr(getattr(module, "config", None), "output_attentions", False)
    collector, is_compiling = output_capturing._active_collector, torch.compiler.is_compiling()
    collected = (collector.global_var if is_compiling else collector.get()) or ()
    return bool(
        options.get("output_attentions", by_default)
        or any(name.endswith("attentions") for name in collected)
        or (not is_compiling and _a_caller_was_asked_for_weights())
    )


def _a_caller_was_asked_for_weights() -> bool:
    frame = inspect.currentframe()
    while frame and (frame := frame.f_back):
        if "output_attentions" in frame.f_code.co_varnames:
            return bool(frame.f_locals.get("output_attentions"))
    return False


def _is_plain(
    eager: Function, module: torch.nn.Module, is_grouped: bool, options: dict[str, Any]
) -> bool:
    # Such a function reads its layer's sinks, and we read the argument.
    if (getattr(module, "sinks", None) is None) != (options.get("s_aux") is None):
        return False
    given = tuple(name for name in options if options[name] is not None and name != "dropout")
    return bool(_eager.is_the_same(eager, 2 if is_grouped else 1, given))


def _attend(
    module: torch.nn.Module,
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    mask: torch.Tensor | None,
    options: dict[str, Any],
    causal: bool,
    is_finite: bool,
    found: str | None,
) -> torch.Tensor | None:
    """None if the call has to fall back, as it does if the caller has `found` an obstacle.

    A mask that `is_finite` adds the lowest float to a score. That drowns the scores of a query
    that sees no key, and so it attends to every key alike.
    """
    bias, softcap, sinks = (options.get(name) for name in ("position_bias", "softcap", "s_aux"))
    ranges = blind = calls = None
    if is_batched := "read_index" in options and not found:
        mask = with_ranges(mask)
    if isinstance(mask, RangeMask) and not mask.is_handed_out and not found:
        blind = mask.blind_queries if is_finite and sinks is None else None
        # A mask may have been made for other keys, which it then broadcasts over.
        if mask.shape[-1] == k.shape[-2] and (blind is None or not needs_gradient(q, k)):
            ranges = mask
    if not (found or fit(q.shape, k.shape, v.shape, mask, bias)):
        found = "these shapes"
    if ranges is not None and blind is None and bias is None and not found:
        calls = _paged.calls_of(k, v, ranges)
    k, v = (x.pages if calls else real(x) for x in (k, v))
    found = found or obstacle("attention", q, k, v, bias=bias)
    if ranges is None and mask is not None and not found:
        blind, mask = None, real(mask)
        # Asked before the sum is made, which the fallback would make again.
        found = obstacle("attention", q, k, v, bias=mask)
    record(module, "attention", found)
    if found:
        return None
    if ranges is None and mask is not None:
        bias = mask if bias is None else _sum_of(mask, bias)

    given = [x.transpose(1, 2) for x in (q, k, v)]
    keywords: dict[str, Any] = {"scale": options.get("scaling"), "causal": causal, "layout": "bsnd"}
    keywords["key_range"] = None if ranges is None else ranges.key_range
    top_p = getattr(module, TOP_P, None)
    if top_p and q.shape[2] >= _sparse.FROM_QUERIES and not module.training:
        is_plain = bias is None and softcap is None and sinks is None and not is_batched
        if is_plain and _sparse.is_possible(q) and (causal if ranges is None else ranges.is_causal):
            align = "top_left" if causal else "bottom_right"
            keywords |= _sparse.blocks(*given[:2], top_p=top_p, causal_align=align, **keywords)
        else:
            warn_once(
                "top_p is left out of attention that is compiled, on a GPU, paged or not causal"
            )
    keywords |= {"bias": bias, "softcap": softcap, "return_lse": sinks is not None}
    keywords["no_wait"] = True  # The ranges are of our own making.
    if calls:
        out = _paged.attention(calls, *given, **keywords)
    else:
        out = ops.block_sparse_attention(*given, **keywords)  # type: ignore[attr-defined, unused-ignore]
    if sinks is not None:
        return _eager.with_sinks(out[0], out[1], sinks)
    if blind is None:
        return out
    mean = v.mean(2).repeat_interleave(q.shape[1] // v.shape[1], 1)
    return torch.where(blind, mean[:, None].to(out.dtype), out)


def _sum_of(mask: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    if mask.dtype is torch.bool:
        return torch.where(mask, bias, torch.finfo(bias.dtype).min)
    return bias + mask
