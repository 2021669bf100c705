"""Attention on PyTorch's tensors: 16-bit types, autograd, autocast and the compiler."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from .. import block_sparse_attention, index_list_from_mask, select_blocks
from .attention_cases import draw, exact

OPS = torch.ops.kernelworks


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def plain(problem, q, k, v):
    """Every step in the tensors' own type."""
    k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    scores = q * (problem.keywords["scale"] or q.shape[-1] ** -0.5) @ k.mT
    if cap := problem.keywords["softcap"]:
        scores = cap * (scores / cap).tanh()
    if (bias := problem.keywords.get("bias")) is not None and bias.dtype != bool:
        scores = scores + torch.tensor(bias).to(q.dtype).nan_to_num()
    seen = torch.tensor(problem.seen)
    scores = scores.masked_fill(~seen, torch.finfo(q.dtype).min)
    return (scores.softmax(-1) * seen) @ v, scores.logsumexp(-1)


@pytest.mark.parametrize("seed", range(1000, 1150))
def test_autograd_errs_at_most_twice_as_much_as_plain_pytorch(seed):
    problem, dtype = draw(seed), [torch.bfloat16, torch.bfloat16, torch.float32][seed % 3]
    inputs = [
        torch.tensor(x, dtype=dtype, requires_grad=True) for x in (problem.q, problem.k, problem.v)
    ]
    keywords = {
        name: torch.tensor(value) if isinstance(value, np.ndarray) else value
        for name, value in problem.keywords.items()
    }
    with_lse = bool(problem.d_lse.any())

    def results(out, lse):
        loss = (out * torch.tensor(problem.d_out)).sum()
        if with_lse:
            loss = loss + (lse * torch.tensor(problem.d_lse)).nan_to_num(0, 0, 0).sum()
        return [x.detach().double().numpy() for x in (out, *torch.autograd.grad(loss, inputs))]

    found = block_sparse_attention(*map(problem.laid_out, inputs), **keywords, return_lse=with_lse)
    out, lse = found if with_lse else (found, None)
    expected_out, _, *gradients = exact(problem)
    usual = results(*plain(problem, *inputs))
    for ours, theirs, wanted in zip(
        results(problem.laid_out(out), lse), usual, [expected_out, *gradients], strict=True
    ):
        rounding = torch.finfo(dtype).eps * abs(wanted).max(initial=0) + 1e-4
        allowed = 2 * abs(theirs - wanted).max(initial=0) + rounding
        assert abs(ours - wanted).max(initial=0) <= allowed


def test_attention_sinks_train():
    q, k, v, sink = (torch.randn(s, requires_grad=True) for s in [(1, 2, 40, 8)] * 3 + [(2, 1)])
    key_range = torch.tensor([[[5, 30]] * 39 + [[0, 0]]])
    out, lse = block_sparse_attention(q, k, v, key_range=key_range, return_lse=True)
    ours = out * torch.sigmoid(lse - sink)[..., None]
    scores = torch.cat(
        [(q @ k.mT / 8**0.5)[:, :, :39, 5:30], sink[None, :, None].expand(1, 2, 39, 1)], -1
    )
    theirs = scores.softmax(-1)[..., :-1] @ v[:, :, 5:30]
    assert_close(*(torch.autograd.grad(x.sin().sum(), (q, k, v, sink)) for x in (ours, theirs)))


def test_a_bias_that_needs_a_gradient_is_refused():
    q, bias = torch.randn(1, 1, 8, 8), torch.zeros(8, 8, requires_grad=True)
    with pytest.raises(NotImplementedError, match="bias: it has no gradient"):
        block_sparse_attention(q, q, q, bias=bias)
    with torch.no_grad():
        assert_close(block_sparse_attention(q, q, q, bias=bias), block_sparse_attention(q, q, q))


@pytest.mark.parametrize("return_lse", [False, True])
def test_opcheck_with_every_keyword(return_lse):
    q, k, v = (
        torch.randn(2, *s, requires_grad=True) for s in [(70, 4, 16), (90, 2, 16), (90, 2, 8)]
    )
    sabi = index_list_from_mask(torch.ones(1, 4, 3, 2, dtype=torch.bool)).int()
    options = {"block_shape": [32, 64], "window": [40, None], "softcap": 5.0, "layout": "bsnd"}
    options |= {"key_range": torch.tensor([[[0, 80]], [[9, 90]]]), "bias": torch.randn(4, 1, 90)}
    options |= {"return_lse": return_lse}
    report = torch.library.opcheck(OPS.block_sparse_attention, (q, k, v, sabi), options)
    assert set(report.values()) == {"SUCCESS"}


def test_opcheck_of_backward_and_select_blocks():
    q, k, v, d_out = torch.randn(4, 2, 3, 70, 16)
    saved = block_sparse_attention(q, k, v, return_lse=True)
    for operator, inputs, options in [
        (OPS.block_sparse_attention_backward, (q, k, v, *saved, d_out), {}),
        (OPS.select_blocks, (q, k), {"top_p": 0.8, "block_shape": [32, 64], "causal": True}),
    ]:
        assert set(torch.library.opcheck(operator, inputs, options).values()) == {"SUCCESS"}


def test_one_compiled_training_step_serves_every_length():
    def loss(q, key_range):
        options = {"block_shape": (32, 32), "causal": True}
        sabi = select_blocks(q, q, top_p=0.9, **options)
        out = block_sparse_attention(
            q, q, q, sabi, **options, key_range=key_range, window=(50, None)
        )
        return out.sin().sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True)
    for length, stance in [(100, "default"), (150, "fail_on_recompile")]:
        q = torch.randn(2, 3, length, 16, requires_grad=True)
        key_range = torch.tensor([[[0, 90]], [[7, length]]])
        with torch.compiler.set_stance(stance):
            found = [torch.autograd.grad(step(q, key_range), q) for step in (compiled, loss)]
        assert_close(*found)


def test_autocast_converts_as_it_does_for_pytorchs_attention():
    q = torch.randn(1, 2, 40, 8)
    low = q.bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        same, mixed = block_sparse_attention(q, q, q), block_sparse_attention(q, q, low)
        blocks = select_blocks(q, low, top_p=0.5, block_shape=32)
        assert same.dtype == torch.nn.functional.scaled_dot_product_attention(q, q, q).dtype
    assert_close(same, block_sparse_attention(low, low, low))
    assert_close(mixed, same)
    assert_close(blocks, select_blocks(low, low, top_p=0.5, block_shape=32))


def gradients(attend, *inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    out = attend(*inputs)
    weights = torch.arange(out.numel()).view(out.shape).sin()
    return [x.float() for x in (out, *torch.autograd.grad((out * weights).sum(), inputs))]


@pytest.mark.parametrize("queries", [1, 70])
@pytest.mark.parametrize("low", [-1e4, -1e9, torch.finfo(torch.float32).min])
def test_gradients_of_rows_that_a_finite_bias_masks(low, queries):
    q, k, v = torch.randn(2, 4, queries, 16), torch.randn(2, 2, 90, 16), torch.randn(2, 2, 90, 16)
    bias = torch.zeros(queries, 90)
    bias[::7] = bias[:, 80:] = low

    def unfused(q, k, v):
        k, v = k.repeat_interleave(2, 1), v.repeat_interleave(2, 1)
        return (q @ k.mT / 4 + bias).softmax(-1) @ v

    ours = gradients(lambda *inputs: block_sparse_attention(*inputs, bias=bias), q, k, v)
    assert_close(ours, gradients(unfused, q, k, v), atol=3e-3 if low == -1e4 else 2e-5, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("queries", [1, 70])
@pytest.mark.parametrize("size", [1e2, 1e4, 1e8, 1e15])
def test_the_weights_behind_a_gradient_sum_to_1_for_huge_scores(size, queries, dtype):
    q, k = size * torch.randn(1, 2, queries, 16), torch.randn(1, 2, 90, 16)
    inputs = [x.to(dtype).requires_grad_() for x in (q, k, torch.randn(1, 2, 90, 1))]
    block_sparse_attention(*inputs).sum().backward()
    assert all(x.grad.isfinite().all() for x in inputs)
    tolerance = 1e-4 if dtype == torch.float32 else 1e-2
    assert_close(
        inputs[2].grad.float().mean((2, 3)) * 90 / queries, torch.ones(1, 2), atol=tolerance, rtol=0
    )
