"""`bench model` on tiny random models. It runs in the Python that has PyTorch."""

import json
import random
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers

from ...common.tests.plugin import invoke  # noqa: F401
from ...ops import _operators

SMALL = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
KINDS = {
    "llama": (
        transformers.AutoModelForCausalLM,
        {"intermediate_size": 8, "initializer_range": 0.5},
    ),
    "bert": (transformers.AutoModelForMaskedLM, {"intermediate_size": 8}),
    "t5": (
        transformers.AutoModelForSeq2SeqLM,
        {"num_decoder_layers": 1, "decoder_start_token_id": 0},
    ),
}


def save(kind):
    torch.manual_seed(0)
    auto, settings = KINDS[kind]
    auto.from_config(transformers.AutoConfig.for_model(kind, **SMALL, **settings)).save_pretrained(
        kind
    )
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(50)}, "0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(kind)
    return kind


def stored():
    return json.loads(Path("model-results/results.json").read_text())["results"]


@pytest.mark.parametrize(("kind", "dtype"), [("llama", "bf16"), ("bert", "fp32"), ("t5", "fp32")])
def test_it_writes_results_that_compare_reads(bench, kind, dtype):
    flags = "--tokens=40", "--new-tokens=3", "--repetitions=2", "--format=json"
    result = bench("model", save(kind), f"--dtype={dtype}", *flags)
    assert result.status == 0, result.err
    operations = ["prefill"] if kind == "bert" else ["prefill", "decode"]
    found = [(r["operation"], r["implementation"], len(r["samples_us"])) for r in stored()]
    assert found == [(each, name, 2) for each in operations for name in ("kernelworks", "pytorch")]
    assert all(row["vs_pytorch"] > 0 for row in json.loads(result.out))
    assert bench("compare", *["model-results/results.json"] * 2).status == 0
    assert Path("model-results/prefill.png").exists()


def test_a_wrong_kernel_gets_no_time(bench, monkeypatch):
    rest = _operators._native.decoder_rest
    monkeypatch.setattr(
        _operators._native,
        "decoder_rest",
        lambda *given: rest(*given) + 0.01 * (given[2].shape[1] > 3),
    )
    result = bench("model", save("llama"), "--tokens=9", "--repetitions=1")
    assert (result.status, "kernelworks incorrect" in result.err) == (1, True)
    assert [r["samples_us"] for r in stored() if r["implementation"] == "kernelworks"] == [[], []]


@pytest.mark.parametrize("peer", [[], ["--llama-cpp"]])
def test_quantised_weights_have_a_divergence(bench, monkeypatch, peer):
    if peer:
        pytest.importorskip("llama_cpp")
    monkeypatch.setitem(KINDS, "llama", (KINDS["llama"][0], {"intermediate_size": 64}))
    result = bench("model", save("llama"), "--weights=int4", "--tokens=9", "--repetitions=1", *peer)
    assert result.status == 0, result.err
    found = {r["implementation"]: r["details"].get("kl_divergence") for r in stored()}
    assert found.pop("pytorch") is None
    assert len(found) == 1 + len(peer)
    assert all(0 < divergence < 0.01 for divergence in found.values())


def test_time_and_perplexity_against_sparsity(bench):
    words = random.Random(0).choices(range(50), k=1100)
    Path("text").write_text(" ".join(map(str, words)))
    flags = "--top-p=0.3,1", "--text=text", "--repetitions=1", "--format=json"
    result = bench("model", save("llama"), *flags)
    assert result.status == 0, result.err
    whole, sparse = json.loads(result.out)
    assert (whole["tokens"], whole["achieved_sparsity"]) == (1032, 0)
    tokens = torch.tensor([words])
    labels = tokens.masked_fill(torch.arange(1100) < 1032, -100)
    loss = transformers.AutoModelForCausalLM.from_pretrained("llama")(tokens, labels=labels).loss
    assert whole["perplexity"] == pytest.approx(loss.exp().item(), rel=1e-3)
    assert {each["details"]["scored_tokens"] for each in stored()} == {68}
    assert whole["perplexity_vs_dense"] == pytest.approx(1, abs=1e-4)
    assert 0.1 < sparse["achieved_sparsity"] < 1
    assert sparse["perplexity"] != whole["perplexity"]
    assert sparse["vs_dense"] > 0
    assert bench("plot", "model-results/results.json", "-o", "plot.svg").status == 0
    assert "perplexity" in Path("plot.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["./absent/folder"], 1, "./absent/folder: error: cannot load it"),
        (["llama", "--tokens=5000"], 2, "has 2048 positions"),
        (
            ["llama", "--text=text", "--tokens=9"],
            1,
            "text: error: it has 3 tokens, and 9 are needed",
        ),
        (["llama", "--text=text", "--top-p=0.9"], 1, "stayed dense"),
        (["llama", "--text=text", "--top-p=0.9", "--tokens=3"], 1, "and 4 are needed"),
        (["llama", "--text=text", "--top-p=0.9", "--tokens=2048"], 2, "must follow the prompt"),
        (["llama", "--top-p=0.9"], 2, "--top-p needs --text"),
        (["llama", "--top-p=98"], 2, "at most 1"),
    ],
)
def test_mistakes(bench, flags, status, message):
    save("llama")
    Path("text").write_text("1 2 3")
    result = bench("model", *flags)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
