"""A decoder's layer in two calls, against the stock model."""

import copy
import pickle
from unittest import mock

import pytest
import torch
import transformers
from torch.testing import assert_close

from ...ops import _operators
from .. import convert, revert, summary
from .support import converted
from .text_models import DECODER, PADDINGS, batch, tiny

SLIDING = {"sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]}
FAMILIES = {
    "llama": {"attention_bias": True, "mlp_bias": True},
    "mistral": {},
    "qwen2": DECODER | SLIDING | {"use_sliding_window": True},
    "qwen3": DECODER,
    "gemma": DECODER,
    "gemma2": {},
    "gemma3_text": DECODER | SLIDING,
}
GREEDY = {"max_new_tokens": 70, "min_new_tokens": 70, "do_sample": False, "disable_compile": True}


def model_of(kind="llama", attention="sdpa"):
    model = tiny(kind, "eager" if kind == "gemma2" else attention, **FAMILIES[kind])
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.data += torch.randn_like(parameter) / 4
    return model


@pytest.fixture
def joined():
    """Counts the layers that ran in two calls."""
    native = _operators._native
    with (
        mock.patch.object(native, "decoder_rest", wraps=native.decoder_rest) as spy,
        torch.no_grad(),
    ):
        yield spy


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize(
    ("padding", "attention", "options"),
    [
        ("none", "sdpa", {}),
        ("left", "sdpa", {"cache_implementation": "static", "max_new_tokens": 5}),
        ("left", "eager", {"num_beams": 2, "max_new_tokens": 5}),
    ],
)
def test_it_generates_what_stock_does(joined, kind, padding, attention, options):
    stock, inputs = model_of(kind, attention), batch(PADDINGS[padding], 40)
    ours, options = converted(stock), GREEDY | options
    options |= {"output_logits": True, "return_dict_in_generate": True}
    options["min_new_tokens"] = options["max_new_tokens"]
    joined.reset_mock()
    found, expected = (model.generate(**inputs, **options) for model in (ours, stock))
    assert joined.call_count == 2 * options["max_new_tokens"]
    assert found.sequences.tolist() == expected.sequences.tolist()
    assert_close(found.logits, expected.logits, atol=1e-3, rtol=0)
    assert any(part.kind == "norm" for part in summary(ours).parts)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_in_16_bits_it_is_as_near_as_stock(joined, dtype):
    exact, tokens = model_of(), batch([])["input_ids"]
    stock = copy.deepcopy(exact).to(dtype)
    ours = converted(stock)
    joined.reset_mock()
    errors = [(model(tokens).logits - exact(tokens).logits).norm() for model in (ours, stock)]
    assert joined.call_count == 2
    assert errors[0] < 1.3 * errors[1]


def test_a_cache_that_is_shared_or_cut_keeps_what_it_held(joined):
    stock, tokens = model_of(), batch([], 12)["input_ids"]
    name = "cache" if "cache" in stock(tokens) else "past_key_values"

    def play(model):
        cache = transformers.DynamicCache(config=model.config)
        model(tokens[:, :8], **{name: cache})
        twin = copy.copy(cache)
        twin.layers = list(map(copy.copy, cache.layers))
        seen = [model(tokens[:, 8:10], **{name: cache}).logits, cache.layers[1].values]
        seen.append(model(tokens[:, 10:], **{name: twin}).logits)
        cache.crop(-3)
        for each in (cache, copy.deepcopy(twin), twin, cache):
            seen.append(model(tokens[:, :1], **{name: each}).logits)
        return seen

    assert_close(play(converted(stock)), play(stock), atol=1e-4, rtol=0)
    assert joined.called


class Adapted(torch.nn.Module):
    def __init__(self, base):
        super().__init__()
        self.base = base

    def forward(self, x):
        return self.base(x) + x.sum(-1, keepdim=True)


def doubled(_module, _inputs, output):
    return 2 * output


CHANGES = {
    "hook": lambda layer: layer.mlp.act_fn.register_forward_hook(doubled),
    "pre_hook": lambda layer: layer.self_attn.o_proj.register_forward_pre_hook(lambda _, x: -x[0]),
    "attention_hook": lambda layer: layer.self_attn.register_forward_hook(
        lambda *x: (-x[2][0], None)
    ),
    "adapter": lambda layer: setattr(layer.self_attn, "v_proj", Adapted(layer.self_attn.v_proj)),
    "forward": lambda layer: setattr(layer.input_layernorm, "forward", torch.tanh),
    "activation": lambda layer: setattr(layer.mlp, "act_fn", torch.nn.ReLU6()),
    "epsilon": lambda layer: setattr(layer.input_layernorm, "variance_epsilon", 1.0),
    "parametrized": lambda layer: torch.nn.utils.parametrize.register_parametrization(
        layer.mlp.up_proj, "weight", torch.nn.Tanh()
    ),
    "in_place": lambda layer: layer.mlp.down_proj.weight.data.mul_(3),
    "assigned": lambda layer: setattr(
        layer.mlp.up_proj, "bias", torch.nn.Parameter(torch.ones(48))
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_layer_is_still_right(joined, change):
    stock, inputs = model_of(), batch([])
    ours = converted(stock)
    before = ours(**inputs, output_hidden_states=True).logits
    for model in (ours, stock):
        CHANGES[change](model.model.layers[0])
    ours(**inputs)
    joined.reset_mock()
    found = ours(**inputs).logits
    assert_close(found, stock(**inputs).logits, atol=1e-4, rtol=0)
    assert not torch.allclose(found, before, atol=1e-2)
    assert joined.call_count == (2 if change in ("in_place", "assigned") else 1)


def test_a_layer_whose_numbers_differ_is_left_alone(joined, monkeypatch):
    stock, inputs = model_of(), batch([])
    monkeypatch.setattr(transformers.models.llama.modeling_llama, "rotate_half", lambda x: x)
    ours = converted(stock)
    joined.reset_mock()
    assert_close(ours(**inputs).logits, stock(**inputs).logits, atol=1e-4, rtol=0)
    assert not joined.called
    assert not any(part.kind == "norm" for part in summary(ours).parts)


def test_it_pickles_and_reverts(joined):
    stock, inputs = model_of(), batch([])
    ours = pickle.loads(pickle.dumps(converted(stock)))
    joined.reset_mock()
    assert_close(ours(**inputs).logits, stock(**inputs).logits, atol=1e-4, rtol=0)
    assert joined.called
    assert type(revert(ours).model.layers[0]) is type(stock.model.layers[0])
    assert torch.equal(ours(**inputs).logits, stock(**inputs).logits)
    assert convert(ours).state_dict().keys() == stock.state_dict().keys()
