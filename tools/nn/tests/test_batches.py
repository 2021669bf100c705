"""transformers' generate_batch, on the pages of its cache."""

import warnings

import pytest
import torch
import transformers

from ... import ops
from .. import _paged, summary
from .support import Calls, converted, one_warning
from .text_models import DECODER, batch, tiny

supported = pytest.mark.skipif(not _paged.IS_SUPPORTED, reason="an early transformers")
MIXED = ["sliding_attention", "full_attention"]
# Some share their first pages, and all but one need several steps of prefill.
PROMPTS = [[*range(5, 45), 7], [9, 8, 7], [*range(5, 45), *range(90, 119)], [*range(200, 235)]]


def tokens(model, page_size=16):
    sizes = {"page_size": page_size} if _paged.IS_SUPPORTED else {}
    results = model.generate_batch(
        PROMPTS,
        transformers.GenerationConfig(max_new_tokens=5, do_sample=False, eos_token_id=-1),
        transformers.ContinuousBatchingConfig(num_blocks=64, max_batch_tokens=32, **sizes),
    )
    return sorted(each.prompt_ids + each.generated_tokens for each in results.values())


def one_by_one(model):
    options = {"max_new_tokens": 5, "do_sample": False, "eos_token_id": -1}
    return sorted(model.generate(torch.tensor([p]), **options)[0].tolist() for p in PROMPTS)


@pytest.fixture
def calls(monkeypatch):
    """The keywords of each call. It generates on another thread, which a mode would not reach."""
    keywords, attend = [], ops.block_sparse_attention
    monkeypatch.setattr(
        ops, "block_sparse_attention", lambda *a, **k: keywords.append(k) or attend(*a, **k)
    )
    return keywords


@supported
@pytest.mark.parametrize(
    ("kind", "attention", "changes"),
    [
        ("llama", "sdpa", {}),
        ("gemma2", "eager", {}),
        ("phi", "sdpa", DECODER),
        ("gemma3_text", "sdpa", DECODER | {"sliding_window": 9, "layer_types": MIXED}),
        ("gpt_oss", "eager", DECODER | {"num_local_experts": 4, "sliding_window": 9}),
    ],
)
def test_it_gives_the_stock_tokens_from_pages(kind, attention, changes, calls, monkeypatch):
    stock = tiny(kind, attention, **changes)
    ours = converted(stock)
    monkeypatch.setattr(_paged.PagedRows, "_make", None)
    assert tokens(ours) == one_by_one(stock)
    assert max(len(each.get("page_table", ())) for each in calls) > 1
    assert all(each["bias"] is None for each in calls)
    assert not any(part.reason for part in summary(ours).parts if part.kind == "attention")
    with Calls() as later:
        ours(**batch([]))
    assert later.ours["block_sparse_attention"] == 2


@supported
@pytest.mark.parametrize(("kind", "page_size"), [("llama", 8), ("diffllama", 16)])
def test_small_pages_and_keys_that_a_model_edits_are_gathered(kind, page_size, calls):
    stock = tiny(kind, "sdpa", **DECODER)
    assert tokens(converted(stock), page_size) == one_by_one(stock)
    assert calls
    assert not any("page_table" in each for each in calls)


@supported
def test_a_fallback_gets_the_gathered_keys():
    stock = tiny("llama", "sdpa").to(torch.float64)
    warnings.filterwarnings("ignore", "kernelworks.nn: .* because of the dtype")
    assert tokens(converted(stock)) == one_by_one(stock)


@pytest.mark.skipif(_paged.IS_SUPPORTED, reason="a later transformers")
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_an_early_version_keeps_its_own_paged_attention(attention):
    stock = tiny("llama", attention)
    ours = converted(stock)
    with one_warning("attention runs on PyTorch's own operator"):
        assert tokens(ours) == one_by_one(stock)
