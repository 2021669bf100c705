"""A converted model sees what the stock one sees, and transformers treats it the same."""

import copy
import pickle
import warnings

import pytest
import torch
import transformers
from torch.testing import assert_close
from transformers.models.llama import modeling_llama

from .. import convert, revert, summary
from .support import Calls, assert_same_outputs, converted, one_warning
from .text_models import PADDINGS, SMALL, batch, tiny

BOTH = pytest.mark.parametrize("attention", ["sdpa", "eager"])


def assert_same_everywhere(ours, stock, inputs):
    """Padded positions too: some models mix them into the others."""
    with torch.no_grad():
        assert_close(ours(**inputs)[0], stock(**inputs)[0], atol=1e-4, rtol=0)


def our_calls(model):
    with Calls() as calls:
        model(**batch([]))
    return calls.ours


def on_each_mask(model, change):
    def hook(_layer, args, kwargs):
        return args, kwargs | {"attention_mask": change(kwargs["attention_mask"])}

    for layer in model.model.layers:
        layer.register_forward_pre_hook(hook, with_kwargs=True)
    return model


@BOTH
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("kind", ["llama", "mistral"])
def test_a_layer_gets_the_mask_that_it_would_in_the_stock_model(kind, padding, attention):
    stock, inputs, masks = tiny(kind, attention), batch(PADDINGS[padding]), []
    for model in (converted(stock), stock):
        on_each_mask(model, lambda mask: masks.append(copy.deepcopy(mask)) or mask)(**inputs)
    assert_close(masks[:2], masks[2:])


def edited(mask):
    mask[..., 40:, :35] = mask[0, 0, 0, 0].item()
    return mask


@BOTH
@pytest.mark.parametrize(
    "change",
    [
        lambda mask: mask,
        edited,
        lambda mask: mask.mT,
        lambda mask: mask[..., -1:, :],
        lambda mask: 0.5 * mask.clamp(min=-1).float(),
        lambda mask: mask != 0,
        lambda mask: torch.from_numpy(mask.numpy()),
        lambda mask: torch.tensor(mask.tolist()),
    ],
)
def test_a_model_may_compute_with_its_mask(change, attention):
    warnings.filterwarnings("ignore", ".*a mask of torch.bool in `eager`")
    stock = on_each_mask(tiny("llama", attention), change)
    assert_same_everywhere(converted(stock), stock, batch(PADDINGS["left"]))


@BOTH
@pytest.mark.parametrize("keys", [1, 60])
def test_a_mask_for_another_length_broadcasts_or_fails_as_in_stock(attention, keys):
    def run(model):
        mask = transformers.masking_utils.create_bidirectional_mask(
            model.config, torch.empty(2, 70, 1), torch.arange(2 * keys).view(2, keys) > 0
        )
        return model(tokens, attention_mask=mask).logits

    stock, tokens = tiny("llama", attention), batch(PADDINGS["left"])["input_ids"]
    if keys == 1:
        assert_close(run(converted(stock)), run(stock), atol=1e-4, rtol=0)
        return
    with one_warning("these shapes"), pytest.raises(RuntimeError, match="size"):
        run(converted(stock))


@BOTH
def test_an_encoder_sees_a_prefix_and_all_its_tokens(attention):
    stock, prefix = tiny("bert", attention), torch.randn(1, 4, 6, 8)
    cache = transformers.DynamicCache([(prefix, prefix)] * 2)
    tokens = batch([])["input_ids"]
    found, expected = (
        model.bert(tokens, past_key_values=copy.deepcopy(cache))[0]
        for model in (converted(stock), stock)
    )
    assert_close(found, expected, atol=1e-4, rtol=0)


def test_eager_attention_ignores_the_causal_flag_and_sdpa_assumes_it():
    for attention, kind in ("eager", "bert"), ("sdpa", "llama"):
        stock = tiny(kind, attention)
        for layer in filter(lambda layer: hasattr(layer, "is_causal"), stock.modules()):
            if attention == "eager":
                layer.is_causal = True
            else:
                del layer.is_causal
        assert_same_outputs(converted(stock), stock, batch([]), 1e-4)


@pytest.mark.parametrize(
    "formula",
    [
        lambda plain, layer, q, *rest, **options: plain(layer, q.clamp(-9, 9), *rest, **options),
        lambda plain, layer, q, k, v, mask, **options: plain(layer, q, k, v, None, **options),
        lambda plain, layer, q, *rest, **options: plain(
            layer, q * (1 + getattr(layer, "layer_idx", 0)), *rest, **options
        ),
    ],
)
def test_eager_attention_with_a_formula_of_its_own_is_kept(monkeypatch, formula):
    plain = modeling_llama.eager_attention_forward
    monkeypatch.setattr(
        modeling_llama, "eager_attention_forward", lambda *a, **k: formula(plain, *a, **k)
    )
    stock = tiny("llama")
    ours = converted(stock)
    with one_warning("a formula of its own"):
        assert_same_everywhere(ours, stock, batch([]))
    assert "a formula of its own in LlamaAttention" in str(summary(ours))


@pytest.mark.parametrize("kind", ["llama", "falcon"])
@pytest.mark.parametrize("where", ["config", "call"])
def test_attention_weights_however_they_are_asked_for(kind, where, tmp_path):
    asked = {"output_attentions": True}
    stock = tiny(kind, **SMALL)
    stock.config.update(asked if where == "config" else {})
    inputs = batch([]) | (asked if where == "call" else {})
    with pytest.warns(UserWarning, match="kernelworks.nn"):
        found = convert(ours := copy.deepcopy(stock))(**inputs).attentions
    assert len(found) == 2
    assert_close(found, stock(**inputs).attentions)
    ours.save_pretrained(tmp_path)


def test_a_hook_on_eager_attention_gets_its_weights():
    ours, weights = converted(tiny("llama")), []
    ours.model.layers[0].self_attn.register_forward_hook(lambda *call: weights.append(call[2][1]))
    with one_warning("a hook that may read the weights"):
        ours(**batch([]))
    assert weights[0].shape == (1, 4, 70, 70)


@BOTH
def test_a_model_that_shares_the_config_is_left_alone(attention):
    first = tiny("llama", attention)
    second = type(first)(first.config)
    convert(first)
    assert (our_calls(second), type(second.config._attn_implementation)) == ({}, str)
    assert first.config is first.model.layers[0].self_attn.config
    third = type(first)(first.config)
    revert(first)
    assert our_calls(third) == {"block_sparse_attention": 2}


@BOTH
def test_copies_stay_converted_and_revert_gives_the_stock_model(attention):
    stock = tiny("gpt2", attention)
    ours = pickle.loads(pickle.dumps(copy.deepcopy(converted(stock, top_p=0.9))))
    assert our_calls(ours) == {"block_sparse_attention": 2, "linear": 9}
    assert summary(ours).share > 0.5
    assert b"kernelworks" not in pickle.dumps(revert(ours))
    assert (our_calls(ours), summary(ours).share) == ({}, 0)
    assert ours.config._attn_implementation == attention


def test_the_implementation_is_set_and_unset_by_name():
    model = tiny("llama", "kernelworks")
    assert model.config._attn_implementation == "kernelworks"
    for name in "sdpa", "kernelworks", {"": "sdpa"}, "kernelworks", "eager", "kernelworks":
        model.set_attn_implementation(name)
        assert bool(our_calls(model)) == (name == "kernelworks")
    assert not our_calls(revert(model))


def test_another_implementation_is_kept():
    with one_warning("its implementation is flex_attention"):
        model = convert(tiny("llama", "flex_attention"))
    assert model.config._attn_implementation == "flex_attention"
