import gc
import inspect
import warnings
import weakref

import pytest
import torch
from torch.nn.attention import flex_attention as flex
from torch.testing import assert_close

from .. import flex_attention
from .support import Calls, one_warning

LENGTH = 300
DOCUMENT = torch.repeat_interleave(torch.tensor([70, 3, 140, 87]))
PREFIX = torch.tensor([40, 170])
MASKS = {
    "causal": lambda b, h, q, k: q >= k,
    "window": lambda b, h, q, k: (q >= k) & (q - k < 50),
    "document": lambda b, h, q, k: DOCUMENT[q] == DOCUMENT[k],
    "prefix": lambda b, h, q, k: (q >= k) | (k < PREFIX[b]),
    "neighbourhood": lambda b, h, q, k: (
        ((q // 20 - k // 20).abs() < 3) & ((q % 20 - k % 20).abs() < 3)
    ),
    "by_head": lambda b, h, q, k: (q - k) % (h + 2) == 0,
    "blind_queries": lambda b, h, q, k: (q > 150) & (k < q - 100),
    "nothing": lambda b, h, q, k: q < 0,
    "joined": flex.or_masks(lambda b, h, q, k: k < 4, flex.and_masks(lambda b, h, q, k: q == k)),
}


def inputs(kv_heads=3, s_q=LENGTH):
    shapes = (2, 3, s_q, 16), (2, kv_heads, LENGTH, 16), (2, kv_heads, LENGTH, 8)
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def block_mask(mod, batch=2, heads=3, s_q=LENGTH, **options):
    return flex.create_block_mask(mod, batch, heads, s_q, LENGTH, "cpu", **options)


def assert_is_masked_sdpa(mask, seen=None, kv_heads=3):
    qkv = inputs(kv_heads, mask.shape[2])
    if seen is None:
        seen = flex.create_mask(mask.mask_mod, 2, 3, *mask.seq_lengths, "cpu")
    found = flex_attention(*qkv, block_mask=mask, scale=0.3, enable_gqa=True)
    expected = torch.nn.functional.scaled_dot_product_attention(
        *qkv, seen, scale=0.3, enable_gqa=True
    )
    slope = torch.randn_like(found)
    assert_close(
        *([out, *torch.autograd.grad(out, qkv, slope)] for out in (found, expected)),
        atol=2e-5,
        rtol=1e-4,
    )


def test_it_has_pytorchs_signature():
    ours, theirs = (
        [(each.name, each.kind, each.default) for each in inspect.signature(f).parameters.values()]
        for f in (flex_attention, flex.flex_attention)
    )
    assert ours == theirs


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_is_exact_forward_and_backward(name):
    assert_is_masked_sdpa(block_mask(MASKS[name]))
    assert_is_masked_sdpa(block_mask(MASKS[name], s_q=1), kv_heads=1)


@pytest.mark.parametrize("size", [32, (64, 100), 1, 24, (128, 16), 2048])
def test_any_block_size(size):
    assert_is_masked_sdpa(block_mask(MASKS["prefix"], heads=None, BLOCK_SIZE=size))


def test_shared_lists_with_a_mask_mod_that_tells_heads_and_sequences_apart():
    def mod(b, h, q, k):
        return (q - k) % (b + h + 2) == 0

    assert_is_masked_sdpa(block_mask(mod, None, None))


@pytest.mark.parametrize("side", [20, 100])
def test_lists_count_as_they_do_in_a_compiled_kernel(side):
    """In any order. `mask_mod` holds in partial blocks alone, and unlisted ones are hidden."""
    states = torch.randint(3, (1, 3, LENGTH // side, LENGTH // side))
    lists = []
    for state in 1, 2:
        order = ((states == state) + torch.rand(states.shape) / 2).argsort(descending=True)
        lists += [(states == state).sum(-1).int(), order.int()]
    mask = flex.BlockMask.from_kv_blocks(*lists, side, MASKS["by_head"])
    states = states.repeat_interleave(side, 2).repeat_interleave(side, 3)
    within = flex.create_mask(mask.mask_mod, 1, 3, LENGTH, LENGTH, "cpu")
    assert_is_masked_sdpa(mask, (states == 2) | ((states == 1) & within))
    mask.kv_indices[:] = 99
    with pytest.raises(ValueError, match="block_mask: its lists do not fit"):
        flex_attention(*inputs(), block_mask=mask)


def masks_of(mask, *qkv):
    with Calls() as calls:
        flex_attention(*qkv or inputs(), block_mask=mask)
    return calls.keywords[0]["block_masks"]


def test_it_is_converted_once_into_its_distinct_patterns_and_freed_with_the_mask():
    mask = block_mask(MASKS["causal"], BLOCK_SIZE=50)
    with torch.inference_mode():
        first = weakref.ref(masks_of(mask))
    assert first() is masks_of(mask)
    assert first().shape == (1, 50, 50)
    assert_is_masked_sdpa(mask)
    del mask
    gc.collect()
    assert first() is None


@pytest.mark.parametrize("made_in_inference", [False, True])
def test_what_a_mask_mod_has_captured_may_change(made_in_inference):
    with torch.inference_mode(made_in_inference):
        period, shift = torch.full((LENGTH,), 2), 0
        mask = block_mask(lambda b, h, q, k: (q - k + shift) % period[q] == 0)
    assert masks_of(mask) is masks_of(mask)
    with torch.inference_mode(made_in_inference):
        period[200:] = 3
    assert_is_masked_sdpa(mask)
    shift = 1
    assert_is_masked_sdpa(mask)
    mask.mask_mod = MASKS["window"]
    assert_is_masked_sdpa(mask)


def test_its_other_results_and_keys_that_the_batch_shares():
    warnings.filterwarnings("ignore", "flex_attention called without|return_lse is deprecated")
    q, k, v = (x.detach() for x in inputs())
    for given, options in [
        ((q, k, v), {"return_lse": True}),
        (
            (q, k[:1], v[:1], None, block_mask(MASKS["blind_queries"])),
            {"return_aux": flex.AuxRequest(True)},
        ),
    ]:
        assert_close(flex_attention(*given, **options), flex.flex_attention(*given, **options))


def test_a_score_mod_falls_back_and_a_mistake_raises_pytorchs_error():
    warnings.filterwarnings("ignore", "flex_attention called without")
    q, k, v = (x.detach() for x in inputs())
    with one_warning("score_mod"):
        found = flex_attention(q, k, v, lambda score, b, h, q, k: 2 * score)
    assert_close(found, flex_attention(q, k, v, scale=0.5))
    with pytest.raises(ValueError, match="block_mask was created for"):
        flex_attention(q[:, :, :9], k, v, block_mask=block_mask(MASKS["causal"]))
    with pytest.raises(ValueError, match="enable_gqa"):
        flex_attention(q, k[:, :1], v[:, :1])


def test_under_torch_compile():
    qkv, mask = inputs(), block_mask(MASKS["window"])
    compiled = torch.compile(flex_attention, backend="aot_eager")
    assert_close(compiled(*qkv, block_mask=mask), flex_attention(*qkv, block_mask=mask))
