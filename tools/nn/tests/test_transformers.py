"""Tiny random models of many kinds, against their own plain attention."""

import functools

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from .. import convert
from .support import (
    Calls,
    assert_same_gradients,
    assert_same_outputs,
    assert_same_tokens,
    converted,
    one_warning,
)
from .text_models import CAUSAL, DECODER, OTHERS, PADDINGS, SMALL, batch, tiny


@pytest.mark.parametrize("attention", ["eager", None])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("kind", CAUSAL | OTHERS)
def test_logits(kind, padding, attention):
    stock = tiny(kind, attention)
    inputs = batch(PADDINGS[padding], decoder=kind == "t5")
    calls = assert_same_outputs(converted(stock), stock, inputs, 1e-4)
    assert calls.ours["block_sparse_attention"] == (6 if kind == "t5" else 2)
    assert kind == "t5" or all(each["bias"] is None for each in calls.keywords)


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("kind", [*CAUSAL, "t5"])
def test_generation(kind, padding, cache):
    stock = tiny(kind)
    if padding == "right" and kind in ("mistral", "gemma2"):
        pytest.skip("the last prompt position is padding, and its window holds no real key")
    assert_same_tokens(converted(stock), stock, batch(PADDINGS[padding]), cache, 6)


@pytest.mark.parametrize("kind", [*CAUSAL, "bert"])
def test_gradients(kind):
    stock = tiny(kind)
    assert_same_gradients(converted(stock), stock, batch(PADDINGS["left"]))


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("kind", ["llama", "gpt2", "bert"])
def test_gradient_checkpointing(kind, reentrant):
    def checkpointed(forward, *args, **kwargs):
        return checkpoint(functools.partial(forward, **kwargs), *args, use_reentrant=reentrant)

    stock = tiny(kind, "sdpa")
    ours = converted(stock)
    for layer in ours.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.forward = functools.partial(checkpointed, layer.forward)
    assert_same_gradients(ours, stock, batch(PADDINGS["left"]) | {"use_cache": False})


def test_t5_trains_its_position_bias_on_pytorchs_attention():
    stock = tiny("t5")
    with one_warning("needs a gradient"):
        assert_same_gradients(converted(stock), stock, batch(PADDINGS["right"], decoder=True))


@pytest.mark.parametrize(("kind", "attention"), [("llama", "sdpa"), ("gemma2", "eager")])
def test_dropout_falls_back(kind, attention):
    stock, inputs = tiny(kind, attention, attention_dropout=0.3).train(), batch([])
    outs = []
    with one_warning("dropout"):
        for model in (converted(stock), stock):
            torch.manual_seed(1)
            outs.append(model(**inputs).logits)
    assert_close(*outs, atol=1e-4, rtol=0)


def test_attention_weights_come_from_the_models_own_attention():
    stock, inputs = tiny("llama"), batch([]) | {"output_attentions": True}
    with one_warning("output_attentions"):
        assert_close(converted(stock)(**inputs).attentions, stock(**inputs).attentions)


def test_attention_sinks():
    stock = tiny("gpt_oss", **DECODER, num_local_experts=2, num_experts_per_tok=1, sliding_window=9)
    inputs = batch([])
    ours = converted(stock)
    assert_close(ours(**inputs).logits, stock(**inputs).logits, atol=1e-4, rtol=0)


def test_padding_with_gaps_packed_sequences_and_a_users_own_mask():
    stock = tiny("llama")
    ours, inputs = converted(stock), batch([slice(5, 9), slice(20, 21)])
    assert_same_outputs(ours, stock, inputs, 1e-4)
    packed = {"position_ids": torch.arange(70)[None] % 25, "use_cache": False}
    for more in (packed, {"attention_mask": torch.randn(2, 1, 70, 70)}):
        found, expected = (model(inputs["input_ids"], **more).logits for model in (ours, stock))
        assert_close(found, expected, atol=1e-4, rtol=0)


def test_a_model_with_its_own_attention_keeps_it():
    stock = tiny("bloom", **SMALL)
    with one_warning("keeps its own attention; nn.convert"):
        ours = tiny("bloom", "kernelworks", **SMALL)
    ours.load_state_dict(stock.state_dict())
    inputs = batch(PADDINGS["left"])
    assert_close(ours(**inputs).logits, stock(**inputs).logits)
    with one_warning("BloomAttention is left out"):
        assert_close(converted(stock)(**inputs).logits, stock(**inputs).logits)


class Allocations(TorchDispatchMode):
    """The bytes of each new tensor that is as large as a mask of 1,000 by 1,000."""

    def __init__(self):
        self.sizes = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        if type(result) is torch.Tensor and not operator._schema.returns[0].alias_info:
            self.sizes += [result.nbytes] if result.nbytes >= 1000 * 1000 else []
        return result


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_no_tensor_is_as_large_as_queries_by_keys(attention):
    model = convert(tiny("mistral", attention).model)
    with torch.no_grad(), Allocations() as allocations:
        model(**batch(PADDINGS["left"], 1000))
    assert allocations.sizes == []


@pytest.mark.parametrize("padding", ["none", "right"])
@pytest.mark.parametrize("kind", ["llama", "mistral", "bert"])
def test_falling_back_takes_no_more_memory_than_stock(kind, padding):
    def allocated(model):
        with torch.no_grad(), Allocations() as allocations:
            model.base_model(**batch(PADDINGS[padding], 1000), novel=1)
        return sum(allocations.sizes)

    stock = tiny(kind, "sdpa", num_hidden_layers=4, max_position_embeddings=1000)
    with one_warning("the argument 'novel'"):
        assert allocated(converted(stock)) <= allocated(stock)


def test_saving_tied_weights_and_loading_by_name(tmp_path):
    stock, inputs = tiny("gpt2"), batch([])
    ours = converted(stock, top_p=0.9)
    assert ours.lm_head.weight is ours.transformer.wte.weight
    ours.save_pretrained(tmp_path)
    assert "kernelworks" not in (tmp_path / "config.json").read_text()
    loaded = type(stock).from_pretrained(tmp_path, attn_implementation="kernelworks")
    with Calls() as calls:
        assert_close(loaded(**inputs).logits, stock(**inputs).logits, atol=1e-4, rtol=0)
    assert calls.ours == {"block_sparse_attention": 2}


def test_autocast_and_bfloat16():
    stock, inputs = tiny("llama", "sdpa"), batch([])
    exact, ours = stock(**inputs).logits, converted(stock)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = [model(**inputs).logits for model in (ours, stock)]
    for found, usual in (mixed, [model.bfloat16()(**inputs).logits for model in (ours, stock)]):
        assert found.dtype == usual.dtype
        assert (found - exact).norm() < 2 * (usual - exact).norm()


@pytest.mark.parametrize(("attention", "cache"), [("sdpa", "static"), ("eager", "dynamic")])
def test_a_compiled_model_is_one_graph(attention, cache):
    stock, inputs = tiny("llama", attention), batch(PADDINGS["left"])
    ours = converted(stock)
    ours.forward = torch.compile(ours.forward, fullgraph=True, dynamic=True, backend="aot_eager")
    options = {"max_new_tokens": 3, "do_sample": False}
    expected = stock.generate(**inputs, **options)
    assert_close(ours.generate(**inputs, **options, cache_implementation=cache), expected)


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_a_layer_compiled_alone_takes_our_mask(attention):
    stock = tiny("llama", attention, num_hidden_layers=1)
    ours, inputs = converted(stock), batch(PADDINGS["left"]) | {"use_cache": False}
    ours.model.layers[0].compile(fullgraph=True, backend="aot_eager")
    with torch.no_grad():
        assert_close(ours(**inputs).logits, stock(**inputs).logits, atol=1e-4, rtol=0)


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_top_p_drops_blocks_of_long_prefills_alone(cache):
    stock, inputs = tiny("llama"), batch([slice(0, 100), slice(0, 0)], 1100)
    assert_same_tokens(converted(stock, top_p=1), stock, inputs, cache, 2)
    sparse, real = converted(stock, top_p=0.5), inputs["attention_mask"].bool()
    with torch.no_grad(), Calls() as calls:
        found = sparse(**inputs).logits
        sparse(**batch([]))
        expected = stock(**inputs).logits
    assert calls.ours["select_blocks"] == 2
    assert_close(found[1, :128], expected[1, :128], atol=1e-4, rtol=0)
    assert not torch.allclose(found[real], expected[real], atol=1e-2)


def test_top_p_applies_where_sdpa_has_no_mask():
    stock = tiny("llama", "sdpa")
    assert_same_tokens(converted(stock, top_p=1), stock, batch([], 1100), "static", 2)
    with torch.no_grad(), Calls() as calls:
        converted(stock, top_p=0.5)(**batch([], 1100))
    assert calls.ours["select_blocks"] == 2


def test_top_p_is_left_out_under_a_window():
    stock = tiny("mistral")
    with one_warning("top_p is left out"):
        assert_same_outputs(converted(stock, top_p=0.5), stock, batch([], 1100), 1e-4)
