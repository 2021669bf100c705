"""The check that a GPU's kernels get, on the CPU's: as they are, and with planted faults."""

import ctypes
import dataclasses
import functools

import pytest
import torch
from torch.testing import assert_close

from ... import ops
from .. import _devices, _first_use, scaled_dot_product_attention, summary
from .support import Calls, converted, one_warning

LINEAR, ATTENTION = ops.linear, ops.block_sparse_attention
X = torch.randn(1, 2, 9, 64)


@pytest.fixture(autouse=True)
def unproven_cpu(monkeypatch):
    row = dataclasses.replace(_devices.DEVICES["cpu"], has_run=False)
    monkeypatch.setitem(_devices.DEVICES, "cpu", row)
    monkeypatch.setattr(_first_use, "_verdicts", {})


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_right_kernels_pass_and_the_check_leaves_no_trace(dtype, monkeypatch):
    layer, state = converted(torch.nn.Linear(64, 64)), torch.get_rng_state()
    with torch.inference_mode(), torch.autocast("cpu", dtype), Calls() as calls:
        scaled_dot_product_attention(layer(X), X, X)
        monkeypatch.setattr(_first_use, "_answer", None)
        scaled_dot_product_attention(layer(X), X, X)
    assert (calls.ours, calls.stock) == ({"linear": 2, "block_sparse_attention": 2}, {})
    assert torch.equal(torch.get_rng_state(), state)


def wrong_last_row(x, weight, bias=None):
    out = LINEAR(x, weight, bias)
    return torch.cat([out[:-1], 1.05 * out[-1:]]) if len(out) > 1 else out


def wrong_gradient(x, weight, bias=None):
    return LINEAR(x, weight + 0.05 * (weight - weight.detach()), bias)


def no_library(*_, **__):
    raise RuntimeError("there is no driver")


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (wrong_last_row, "differs from PyTorch on cpu"),
        (wrong_gradient, "differs from PyTorch"),
        (lambda x, weight, bias=None: LINEAR(x, weight), "differs from PyTorch"),
        (lambda *given: LINEAR(*given) * torch.nan, "differs from PyTorch"),
        (no_library, "there is no driver"),
    ],
)
def test_a_wrong_linear_kernel_is_never_used(monkeypatch, kernel, reason):
    monkeypatch.setattr(ops, "linear", kernel)
    stock = torch.nn.Linear(64, 8)
    ours = converted(stock)
    with one_warning(reason):
        assert torch.equal(ours(X), stock(X))
    assert reason in str(summary(ours))


@pytest.mark.parametrize(
    "fault",
    [
        lambda options: {"scale": 1.05 * options.get("scale", 1)},
        lambda options: {"causal": False},
        lambda options: {"softcap": None},
        lambda options: {"key_range": options["key_range"] + 1} if "key_range" in options else {},
    ],
)
def test_a_wrong_attention_kernel_is_never_used(monkeypatch, fault):
    def kernel(*qkv, **options):
        return ATTENTION(*qkv, **options | fault(options))

    monkeypatch.setattr(ops, "block_sparse_attention", kernel)
    with one_warning("differs from PyTorch"):
        found = scaled_dot_product_attention(X, X, X)
    assert torch.equal(found, torch.nn.functional.scaled_dot_product_attention(X, X, X))


def test_a_compiled_call_is_checked_while_it_is_traced(monkeypatch):
    monkeypatch.setattr(ops, "block_sparse_attention", no_library)
    compiled = torch.compile(
        scaled_dot_product_attention, fullgraph=True, dynamic=True, backend="eager"
    )
    with one_warning("there is no driver"):
        assert_close(compiled(X, X, X), torch.nn.functional.scaled_dot_product_attention(X, X, X))


@pytest.mark.parametrize(
    ("refuses", "refused"),
    [
        (lambda q, v, bias: bias is not None, (X, X, X, torch.randn(9, 9))),
        (lambda q, v, bias: q.shape[-1] == 48, (X[..., :48],) * 3),
        (lambda q, v, bias: v.shape[-1] != q.shape[-1], (X, X, X[..., :48])),
        (lambda q, v, bias: q.requires_grad, (X.clone().requires_grad_(), X, X)),
        (lambda q, v, bias: q.data_ptr() % 16, (torch.randn(1, 2, 9, 65)[..., 1:], X, X)),
    ],
)
def test_the_library_says_what_it_takes(monkeypatch, refuses, refused):
    def kernel(q, k, v, bias=None, **options):
        if refuses(q, v, bias):
            raise NotImplementedError("not this kind")
        return ATTENTION(q, k, v, bias=bias, **options)

    monkeypatch.setattr(ops, "block_sparse_attention", kernel)
    with one_warning("not this kind"):
        found = scaled_dot_product_attention(*refused)
    assert torch.equal(found, torch.nn.functional.scaled_dot_product_attention(*refused))
    with Calls() as calls:
        scaled_dot_product_attention(X, X, X)
    assert calls.ours == {"block_sparse_attention": 1}


def test_the_library_says_whether_it_selects_blocks(monkeypatch):
    assert _devices.selects_blocks(X.device)
    _first_use._verdicts.clear()
    monkeypatch.setattr(ops, "select_blocks", no_library)
    assert not _devices.selects_blocks(X.device)


@pytest.mark.parametrize("option", ["page_table", "block_masks"])
def test_an_option_is_used_only_if_the_kernel_heeds_it(option, monkeypatch):
    def careless(q, **given):
        table, masks = (given.get(name) for name in ("page_table", "block_masks"))
        wrong = table.sort().values // 2 if masks is None else masks.mT
        return ATTENTION(q, **given | {option: wrong})

    assert _devices.lacks(option, X.bfloat16()) is None
    monkeypatch.setattr(ops, "block_sparse_attention", careless)
    assert f"differs from PyTorch on cpu with {option}" in _devices.lacks(option, X.half())


def test_a_wrong_gradient_is_never_used(monkeypatch):
    def kernel(q, k, v, **options):
        return ATTENTION(q, k + 0.05 * (k - k.detach()), v, **options)

    monkeypatch.setattr(ops, "block_sparse_attention", kernel)
    scaled_dot_product_attention(X, X, X)
    with one_warning("differs from PyTorch"):
        scaled_dot_product_attention(X, X.clone().requires_grad_(), X)


def test_decoding_waits_for_a_kernel_that_splits_the_keys(monkeypatch):
    with Calls() as calls:
        scaled_dot_product_attention(X[:, :, :1].half(), X.half(), X.half())
    assert calls.ours == {"block_sparse_attention": 1}
    _first_use._verdicts.clear()
    ops._library.kw_latest_kernel(True)
    ATTENTION(*[X.half().repeat(1, 1, 30, 1)] * 3)
    asking = ops._library["kw_latest_kernel"]
    asking.restype = ctypes.c_char_p
    for_prompts = functools.partial(ATTENTION, kernel_name=asking(False).decode())
    monkeypatch.setattr(ops, "block_sparse_attention", for_prompts)
    with one_warning("decoding on cpu"):
        scaled_dot_product_attention(X[:, :, :1].half(), X.half(), X.half())
