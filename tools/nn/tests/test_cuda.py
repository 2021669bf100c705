"""Where calls on CUDA tensors go. The tensors are PyTorch's fake ones, so nothing is computed."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from transformers import AttentionInterface

from .. import _first_use, _masks, _ranges, convert, scaled_dot_product_attention
from .support import Calls, one_warning


@pytest.fixture
def cuda(monkeypatch):
    monkeypatch.setattr(_first_use, "_verdicts", {})
    refusals = {_first_use.selection_refusal: "no such kernel"}
    monkeypatch.setattr(_first_use, "_answer", lambda question, *_: refusals.get(question))
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    with FakeTensorMode(), torch.no_grad():
        yield lambda *shape, dtype=torch.bfloat16: torch.empty(shape, dtype=dtype, device="cuda:0")


def layer_like(weight):
    layer = convert(torch.nn.Linear(1, 1, bias=False, device="meta"))
    layer.weight = torch.nn.Parameter(weight, requires_grad=False)
    return layer


def test_half_precision_runs_on_our_operators(cuda):
    q = cuda(2, 4, 9, 64)
    with Calls() as calls:
        layer_like(cuda(50257, 64))(q)
        scaled_dot_product_attention(q, q, q, is_causal=True)
    assert (calls.ours, calls.stock) == ({"linear": 1, "block_sparse_attention": 1}, {})


def test_a_models_attention_does_not_wait_and_leaves_top_p_out(cuda):
    q, ranges = cuda(1, 2, 1024, 128), cuda(1, 1024, 2, dtype=torch.int32)
    module = torch.nn.Module().eval()
    module._kernelworks_top_p = 0.9
    mask = _masks.RangeMask(ranges, (1, 1, 1024, 1024), torch.bool)
    with Calls() as calls, one_warning("top_p is left out"):
        AttentionInterface()["kernelworks"](module, q, q, q, mask, softcap=None)
    (keywords,) = calls.keywords
    assert keywords["no_wait"]
    assert keywords["key_range"] is ranges


def test_float32_goes_to_pytorch_with_one_warning(cuda, monkeypatch):
    q = cuda(1, 2, 9, 64, dtype=torch.float32)
    # Choosing among its own kernels, PyTorch's would ask for a driver.
    monkeypatch.setattr(torch._C._nn, "scaled_dot_product_attention", lambda *_, **__: "stock")
    with one_warning("float32 on cuda"):
        assert [scaled_dot_product_attention(q, q, q) for _ in range(2)] == ["stock"] * 2


def test_a_layer_waits_for_its_check_and_heeds_it(cuda, monkeypatch):
    x = cuda(3, 8)
    monkeypatch.setattr(_first_use, "_answer", lambda *key: f"the check of {key}")
    for is_capturing, reason in (True, "captured graph"), (False, "cuda"):
        monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda c=is_capturing: c)
        with one_warning(reason), Calls() as calls:
            assert layer_like(x)(x).shape == (3, 3)
        assert not calls.ours


@pytest.mark.parametrize("seed", range(40))
def test_a_gpu_finds_the_ranges_that_the_cpu_does(seed):
    torch.manual_seed(seed)
    first, end = torch.randint(0, 8, (2, 2, 3, 1))
    seen = (first <= torch.arange(7)) & (torch.arange(7) < end)
    seen ^= torch.rand(seen.shape) < 0.02
    torch.testing.assert_close(_ranges._ranges_in_torch(seen), _ranges._ranges_in_numpy(seen))
