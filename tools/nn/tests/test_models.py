"""Published models, loaded by name, against PyTorch's own operators in fp32."""

import contextlib
from types import SimpleNamespace

import pytest
import torch
import transformers

from .. import convert
from .support import assert_same_gradients, assert_same_outputs, assert_same_tokens, one_warning

# Each with its calls of attention and of linear in one pass.
MODELS = {
    "openai-community/gpt2": (transformers.AutoModelForCausalLM, 12, 49),
    "HuggingFaceTB/SmolLM2-135M-Instruct": (transformers.AutoModelForCausalLM, 30, 211),
    "google-bert/bert-base-uncased": (transformers.AutoModelForMaskedLM, 12, 74),
    "google-t5/t5-small": (transformers.AutoModelForSeq2SeqLM, 18, 97),
}
TEXTS = [
    "translate English to German: The workshop builds small, quick kernels for every machine.",
    "The capital of France is",
]


@pytest.fixture(scope="module", params=MODELS)
def pair(request):
    kind, attentions, linears = MODELS[request.param]
    stock, ours = (kind.from_pretrained(request.param, dtype=torch.float32) for _ in range(2))
    tokenizer = transformers.AutoTokenizer.from_pretrained(request.param)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def inputs(count, side, decoder=stock.config.is_encoder_decoder):
        found = dict(tokenizer(TEXTS[:count], padding=True, padding_side=side, return_tensors="pt"))
        if decoder:
            found["decoder_input_ids"] = found["input_ids"][:, :6]
            found["decoder_attention_mask"] = torch.ones_like(found["decoder_input_ids"])
        return found

    calls = {"block_sparse_attention": attentions, "linear": linears}
    return SimpleNamespace(stock=stock, ours=convert(ours), inputs=inputs, calls=calls)


@pytest.mark.parametrize(("count", "side"), [(1, "left"), (2, "left"), (2, "right")])
def test_logits_and_no_fallback(pair, count, side):
    calls = assert_same_outputs(pair.ours, pair.stock, pair.inputs(count, side), 1e-3)
    assert calls.ours == pair.calls


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("count", [1, 2])
def test_greedy_generation(pair, count, cache):
    if not pair.stock.can_generate():
        pytest.skip("an encoder generates nothing")
    assert_same_tokens(pair.ours, pair.stock, pair.inputs(count, "left", decoder=False), cache, 8)


def test_a_fine_tuning_step(pair):
    biased = pair.stock.config.is_encoder_decoder
    inputs = pair.inputs(2, "right")
    with one_warning("needs a gradient") if biased else contextlib.nullcontext():
        # In T5, rounding moves one input of a ReLU across 0, and so 1% of a layer's gradient.
        assert_same_gradients(pair.ours, pair.stock, inputs, 2e-2 if biased else 1e-3)
    with torch.no_grad():
        before = pair.ours(**inputs).logits
        torch.optim.SGD(pair.ours.parameters(), 1e-4).step()
        assert (pair.ours(**inputs).logits - before).abs().max() > 0.01
    pair.stock.load_state_dict(pair.ours.state_dict())
    assert_same_outputs(pair.ours, pair.stock, inputs, 1e-3)
