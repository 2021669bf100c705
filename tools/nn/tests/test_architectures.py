"""Every architecture of transformers that can be built small, by both routes, against stock."""

import copy
import functools
import inspect
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, field
from unittest import mock

import pytest
import torch
import transformers
from torch.utils._pytree import tree_leaves

from ... import ops
from .. import convert, summary
from .model_inputs import LENGTH, guesses, padded
from .tiny_models import build, model_classes, tiny_config

CLASSES = model_classes()
# Of the largest element of an output.
ALLOWED = 5e-4


def plain(model, inputs):
    return model(**inputs)


def padded_on_the_left(model, inputs):
    return model(**padded(model, inputs, "left"))


def padded_on_the_right(model, inputs):
    return model(**padded(model, inputs, "right"))


def cached(model, inputs):
    """A prompt, three more tokens at once, and then one."""
    name = "decoder_input_ids" if "decoder_input_ids" in inputs else "input_ids"
    taken = inspect.signature(model.forward).parameters
    keyword = next(each for each in ("cache", "past_key_values") if each in taken)
    outputs, cache = [], None
    for tokens in inputs[name].split([LENGTH - 4, 3, 1], 1):
        outputs.append(model(**inputs | {name: tokens, keyword: cache}, use_cache=True))
        cache = outputs[-1][keyword if keyword in outputs[-1] else "past_key_values"]
    return outputs


def generated_with_a_static_cache(model, inputs):
    inputs = {name: value for name, value in inputs.items() if name != "decoder_input_ids"}
    options = {"max_new_tokens": 2, "do_sample": False, "num_beams": 1, "pad_token_id": 0}
    options |= {"output_logits": True, "return_dict_in_generate": True, "disable_compile": True}
    inputs = padded(model, inputs, "left")
    return model.generate(**inputs, **options, cache_implementation="static").logits


def with_attention_weights(model, inputs):
    parts = (part for part in model.modules() if isinstance(part, transformers.PreTrainedModel))
    if any(part.config._attn_implementation != "eager" for part in parts):
        raise LookupError("only eager attention has weights")
    return model(**inputs, output_attentions=True)


def for_the_last_logits(model, inputs):
    if "logits_to_keep" not in inspect.signature(model.forward).parameters:
        raise LookupError("it computes them all")
    return model(**inputs, logits_to_keep=3)


USES = (
    padded_on_the_left,
    padded_on_the_right,
    cached,
    generated_with_a_static_cache,
    with_attention_weights,
    for_the_last_logits,
)


def run(use, model, inputs):
    torch.manual_seed(2)
    with torch.no_grad():
        leaves = tree_leaves(use(model, copy.deepcopy(inputs)))
    return [leaf for leaf in leaves if torch.is_tensor(leaf) and leaf.numel()]


def attempt(use, model, inputs):
    """None where the stock model cannot be used so."""
    try:
        outputs = run(use, model, inputs)
    except Exception:
        return None
    return outputs if outputs and not any(each.isnan().any() for each in outputs) else None


def difference(found, expected):
    if [(x.shape, x.dtype) for x in found] != [(x.shape, x.dtype) for x in expected]:
        return "other shapes or dtypes"
    for ours, stock in zip(found, expected, strict=True):
        ours, stock = ours.double(), stock.double()
        # Masked logits would hide any error beside them.
        size = stock.where(stock.abs() < 1e8, 0).abs().max()
        if not torch.isclose(ours, stock, rtol=ALLOWED, atol=float(ALLOWED * size)).all():
            return f"off by {(ours - stock).abs().max():.2g} in {size:.2g}"
    return None


@dataclass
class Verdict:
    uses: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    routes_on_our_attention: list = field(default_factory=list)
    shows_a_wrong_scale: bool = False


def wrongly_scaled(q, k, v, *, scale, attention=ops.block_sparse_attention, **options):
    return attention(q, k, v, scale=1.05 * (scale or q.shape[-1] ** -0.5), **options)


def is_joined(model):
    return any(part.kind == "norm" for part in summary(model).parts)


def compare(verdict, route, model, inputs, expected):
    native = ops._operators._native
    with (
        mock.patch.object(ops, "block_sparse_attention", wraps=ops.block_sparse_attention) as spy,
        mock.patch.object(native, "decoder_attention", wraps=native.decoder_attention) as joined,
    ):
        for use, outputs in expected.items():
            if fault := difference(run(use, model, inputs), outputs):
                verdict.faults.append(f"{route}, {use.__name__}: {fault}")
            # A joined layer attends by itself when it is given a scale.
            attended = spy.called or any(call.args[8] for call in joined.call_args_list)
            if use is plain and attended:
                verdict.routes_on_our_attention.append(route)
                if all(part.reason for part in summary(model).parts if part.kind == "attention"):
                    verdict.faults.append(f"{route}: the summary knows of no attention of ours")


# A default config may name a backbone on the hub.
@functools.cache
@mock.patch("huggingface_hub.constants.HF_HUB_OFFLINE", True)
def examine(kind):
    """A Verdict, or why the stock model cannot be built or run."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            config = tiny_config(kind)
            stock = build(CLASSES[kind], config)
        except Exception as error:
            return f"it cannot be built: {type(error).__name__}"
        for inputs in guesses(stock):
            if outputs := attempt(plain, stock, inputs):
                break
        else:
            return "it takes none of our inputs"
        expected = {plain: outputs} | {use: attempt(use, stock, inputs) for use in USES}
        expected = {use: outputs for use, outputs in expected.items() if outputs}
        verdict = Verdict([use.__name__ for use in expected])
        by_name = build(CLASSES[kind], config, attn_implementation="kernelworks")
        compare(verdict, "by name", by_name, inputs, expected)
        # Built anew, since some models remember their last call.
        converted = convert(build(CLASSES[kind], config))
        # Under a mode, a decoder's layer takes the plain path, where the operator can be replaced.
        plain_path = (
            torch.overrides.BaseTorchFunctionMode() if is_joined(converted) else nullcontext()
        )
        with mock.patch.object(ops, "block_sparse_attention", wrongly_scaled), plain_path:
            verdict.shows_a_wrong_scale = bool(difference(run(plain, converted, inputs), outputs))
        compare(verdict, "convert", converted, inputs, expected)
    return verdict


@pytest.mark.parametrize("kind", CLASSES)
def test_both_routes_give_stocks_results(kind):
    verdict = examine(kind)
    if isinstance(verdict, str):
        pytest.skip(verdict)
    assert not verdict.faults


def test_enough_architectures_are_compared_and_a_wrong_scale_would_show():
    verdicts = [each for each in map(examine, CLASSES) if isinstance(each, Verdict)]
    ours = [each for each in verdicts if len(each.routes_on_our_attention) == 2]
    assert len(verdicts) >= 480
    assert len(ours) >= 400
    assert sum("padded_on_the_left" in each.uses for each in ours) >= 300
    assert sum("cached" in each.uses for each in ours) >= 240
    assert sum(each.shows_a_wrong_scale for each in ours) >= 0.98 * len(ours)
