"""Tiny random models of many kinds, against their own plain attention."""

import pytest
import torch
import transformers
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from .. import convert
from .support import (
    Calls,
    assert_same_gradients,
    assert_same_outputs,
    assert_same_tokens,
    converted,
    one_warning,
)

SMALL = {"vocab_size": 300, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER = SMALL | {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
DECODER |= {"initializer_range": 0.2, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
CAUSAL = {
    "llama": DECODER,
    "mistral": DECODER | {"sliding_window": 9},
    "gemma2": DECODER
    | {"sliding_window": 9, "attn_logit_softcapping": 0.5, "query_pre_attn_scalar": 8},
    "gpt2": SMALL | {"initializer_range": 0.2, "bos_token_id": 1, "eos_token_id": 1},
}
OTHERS = {
    "bert": SMALL | {"intermediate_size": 48, "initializer_range": 0.2},
    "t5": SMALL | {"num_decoder_layers": 2, "d_kv": 8, "d_ff": 48, "decoder_start_token_id": 0},
}
PADDINGS = {
    "none": [],
    "left": [slice(0, 30), slice(0, 0)],
    "right": [slice(50, 70), slice(69, 70)],
}


def tiny(kind, attention="eager", **changes):
    settings = (CAUSAL | OTHERS).get(kind, {}) | changes
    auto = {"bert": "AutoModelForMaskedLM", "t5": "AutoModelForSeq2SeqLM"}
    auto = getattr(transformers, auto.get(kind, "AutoModelForCausalLM"))
    config = transformers.AutoConfig.for_model(kind, **settings)
    return auto.from_config(config, attn_implementation=attention).eval()


def batch(padding, length=70, decoder=False):
    tokens = torch.randint(2, 300, (2 if padding else 1, length))
    mask = torch.ones_like(tokens)
    for row, hidden in enumerate(padding):
        mask[row, hidden] = 0
    inputs = {"input_ids": tokens, "attention_mask": mask}
    if decoder:
        inputs["decoder_input_ids"] = tokens[:, :20]
        inputs["decoder_attention_mask"] = torch.ones_like(tokens[:, :20])
    return inputs


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("kind", CAUSAL | OTHERS)
def test_logits(kind, padding):
    stock = tiny(kind)
    inputs = batch(PADDINGS[padding], decoder=kind == "t5")
    calls = assert_same_outputs(converted(stock), stock, inputs, 1e-4)
    assert calls.ours["block_sparse_attention"] == (6 if kind == "t5" else 2)
    assert all(each["key_range"] is not None for each in calls.keywords)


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
    assert_close(converted(stock)(**inputs).logits, stock(**inputs).logits, atol=1e-4, rtol=0)


def test_padding_with_gaps_packed_sequences_and_a_users_own_mask():
    stock = tiny("llama")
    ours, inputs = converted(stock), batch([slice(5, 9), slice(20, 21)])
    assert_same_outputs(ours, stock, inputs, 1e-4)
    packed = {"position_ids": torch.arange(70)[None] % 25, "use_cache": False}
    for more in (packed, {"attention_mask": torch.randn(2, 1, 70, 70)}):
        found, expected = (model(inputs["input_ids"], **more).logits for model in (ours, stock))
        assert_close(found, expected, atol=1e-4, rtol=0)


def test_a_model_that_computes_with_its_mask_gets_a_real_one():
    stock = tiny("bloom", **SMALL)
    ours = tiny("bloom", "kernelworks", **SMALL)
    ours.load_state_dict(stock.state_dict())
    inputs = batch(PADDINGS["left"])
    assert_close(ours(**inputs).logits, stock(**inputs).logits)
    with one_warning("bloom has its own attention"):
        assert_close(converted(stock)(**inputs).logits, stock(**inputs).logits)


def test_no_tensor_is_as_large_as_queries_by_keys():
    class Sizes(TorchDispatchMode):
        largest = 0

        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            result = operator(*args, **(kwargs or {}))
            self.largest = max(self.largest, result.numel() if torch.is_tensor(result) else 0)
            return result

    model = convert(tiny("mistral").model)
    with torch.no_grad(), Sizes() as sizes:
        model(**batch(PADDINGS["left"], 1000))
    assert 0 < sizes.largest < 1000 * 1000 / 4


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


def test_a_compiled_model_is_one_graph_with_either_cache():
    stock, inputs = tiny("llama"), batch(PADDINGS["left"])
    ours = converted(stock)
    ours.forward = torch.compile(ours.forward, fullgraph=True, dynamic=True, backend="aot_eager")
    options = {"max_new_tokens": 3, "do_sample": False}
    expected = stock.generate(**inputs, **options)
    for cache in ("dynamic", "static"):
        assert_close(ours.generate(**inputs, **options, cache_implementation=cache), expected)


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_top_p_drops_blocks_of_long_prefills_alone(cache):
    stock, inputs = tiny("llama"), batch([slice(0, 100), slice(0, 0)], 1100)
    assert_same_tokens(converted(stock, top_p=1), stock, inputs, cache, 2)
    sparse, real = converted(stock, top_p=0.5), inputs["attention_mask"].bool()
    with torch.no_grad(), Calls() as calls:
        found = sparse(**inputs).logits
        sparse(**batch([]))
        expected = stock(**inputs).logits
    assert calls.ours["select_blocks"] == 4
    assert_close(found[1, :128], expected[1, :128], atol=1e-4, rtol=0)
    assert not torch.allclose(found[real], expected[real], atol=1e-2)


def test_top_p_is_left_out_under_a_window():
    stock = tiny("mistral")
    with one_warning("top_p is left out"):
        assert_same_outputs(converted(stock, top_p=0.5), stock, batch([], 1100), 1e-4)
