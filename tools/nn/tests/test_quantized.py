"""`convert(weights=...)`, and the experts of a mixture."""

import copy
import gc
import io
import weakref

import pytest
import torch
import transformers
from torch.testing import assert_close

from .. import convert, revert, summary
from .support import Calls, converted
from .text_models import DECODER, batch, tiny

WIDE = {"hidden_size": 64, "intermediate_size": 96, "head_dim": 16, "initializer_range": 0.05}
# Every token takes every expert, or rounding would change a choice.
MIXED = DECODER | WIDE | {"num_local_experts": 4, "num_experts_per_tok": 4}
KINDS = {
    "llama": WIDE | {"tie_word_embeddings": True},
    "gpt2": {"hidden_size": 64, "initializer_range": 0.05},
    "t5": {"hidden_size": 64},
    "mixtral": MIXED,
    "gpt_oss": MIXED,
}


def logits(model, kind="llama"):
    torch.manual_seed(1)
    with torch.no_grad():
        return model(**batch([], 30, decoder=kind == "t5")).logits


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("weights", "allowed"), [("int4", 0.25), ("int8", 0.04)])
def test_a_quantised_model_is_near_and_comes_back_exactly(kind, weights, allowed, tmp_path):
    stock = tiny(kind, **KINDS[kind])
    ours, expected = converted(stock, weights=weights), logits(stock, kind)
    found = logits(ours, kind)
    assert 0 < (found - expected).norm() < allowed * expected.norm()
    assert f"our kernels, in {weights}" in str(summary(ours))
    assert summary(ours).share > 0.5
    assert not hasattr(stock.config, "quantization_config")

    ours.save_pretrained(tmp_path)
    loaded, report = type(stock).from_pretrained(
        tmp_path, attn_implementation="eager", output_loading_info=True
    )
    assert not any(report.values())
    torch.save(ours, pickled := io.BytesIO())
    other = convert(tiny(kind, **KINDS[kind]), weights=weights)
    other.load_state_dict(ours.state_dict())
    unpickled = torch.load(io.BytesIO(pickled.getvalue()), weights_only=False)
    for model in (loaded, other, unpickled):
        model.tie_weights()
        assert torch.equal(logits(model, kind), found)


@pytest.mark.parametrize("kind", ["mixtral", "gpt_oss"])
def test_experts_run_on_our_kernels_and_train_on_pytorchs(kind):
    stock = tiny(kind, **KINDS[kind] | {"num_experts_per_tok": 2})
    ours = converted(stock)
    with Calls() as calls:
        assert_close(logits(ours), logits(stock), atol=1e-4, rtol=0)
    assert calls.ours["linear"] >= 1 + 2 * (4 + 2 * 2)
    assert [part.reason for part in summary(ours).parts if part.kind == "experts"] == [None] * 2
    for model in (ours, stock):
        model(torch.arange(9)[None]).logits.square().sum().backward()
    gradients = [[each.grad for each in model.parameters()] for model in (ours, stock)]
    assert_close(*gradients, atol=1e-3, rtol=1e-3)
    assert torch.equal(logits(revert(ours)), logits(stock))


def test_it_frees_the_originals_and_says_what_it_cannot_do():
    model = convert(tiny("llama", **WIDE))
    logits(model)
    original = weakref.ref(model.model.layers[0].mlp.up_proj.weight)
    convert(model, weights="int4")
    gc.collect()
    assert original() is None
    with pytest.raises(NotImplementedError, match="nothing can be trained"):
        model(torch.arange(9)[None]).logits.sum().backward()
    with pytest.raises(ValueError, match="quantised for good"):
        revert(model)
    with pytest.raises(ValueError, match="int4 already"):
        convert(model, weights="int8")
    before = logits(model)
    assert torch.equal(logits(convert(model, weights="int4")), before)


def test_a_refusal_changes_nothing():
    model = tiny("llama", **WIDE)
    model.model.layers[1].mlp.up_proj.weight.data[3, 3] = torch.nan
    before = copy.deepcopy(model.state_dict())
    for weights, message in [("int4", "layers.1.mlp.up_proj holds a NaN"), ("q4", "'int4' or")]:
        with pytest.raises(ValueError, match=message):
            convert(model, weights=weights)
    assert_close(model.state_dict(), before, equal_nan=True)
    with pytest.raises(ValueError, match="no layer that can be quantised"):
        convert(torch.nn.Linear(4, 4), weights="int8")


def test_a_layer_whose_weight_its_parent_reads_stays_as_it_is():
    block = torch.nn.TransformerEncoderLayer(64, 4, 64, batch_first=True)
    stock, x = torch.nn.Sequential(torch.nn.Linear(64, 64), block).eval(), torch.randn(2, 5, 64)
    with pytest.warns(UserWarning, match="is left out"):
        ours = converted(stock, weights="int8")
    assert [part.name for part in summary(ours).parts if part.bits] == ["0"]
    with torch.no_grad():
        assert_close(ours(x), stock(x), atol=0.05, rtol=0)


def test_transformers_alone_refuses_the_saved_model(tmp_path):
    converted(tiny("llama", **WIDE), weights="int4").save_pretrained(tmp_path)
    config = transformers.AutoConfig.from_pretrained(tmp_path)
    del config.quantization_config
    with pytest.raises(RuntimeError, match="mismatch"):
        transformers.AutoModelForCausalLM.from_pretrained(tmp_path, config=config)
