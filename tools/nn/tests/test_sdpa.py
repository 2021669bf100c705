import random

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as stock
from torch.testing import assert_close

from .. import scaled_dot_product_attention
from .support import Calls, one_warning

Q = torch.randn(2, 4, 9, 8)


@pytest.mark.parametrize("seed", range(150))
def test_pytorchs_results_and_gradients(seed):
    pick = random.Random(seed).choice
    leading = pick([(), (4,), (2, 4), (2, 4), (3, 2, 4)])
    s_q, s_kv, size = pick([1, 5, 70]), pick([1, 9, 80]), pick([3, 32])
    options = {"scale": pick([None, 0.3]), "enable_gqa": bool(leading) and pick([False, True])}
    shared = [pick([side, side, 1]) for side in leading]
    if options["enable_gqa"]:
        shared[-1] = pick([1, 2, 4])
    shapes = (*leading, s_q, size), (*shared, s_kv, size), (*shared, s_kv, pick([size, 5]))
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    allowed = torch.rand([pick([side, 1]) for side in (*leading, s_q, s_kv)][pick([0, -2]) :]) < 0.7
    added = torch.randn(allowed.shape).masked_fill(~allowed, -torch.inf)
    options |= pick([{}, {"is_causal": True}, {"attn_mask": allowed}, {"attn_mask": added}])

    with Calls() as calls:
        out = scaled_dot_product_attention(*inputs, **options)

    assert (calls.ours, calls.stock) == ({"block_sparse_attention": 1}, {})
    results = [
        (x, torch.autograd.grad(x.sin().sum(), inputs)) for x in (out, stock(*inputs, **options))
    ]
    assert_close(*results, atol=2e-4, rtol=1e-4)


def test_a_row_masked_with_the_lowest_float_is_uniform():
    mask = torch.full((9, 9), torch.finfo(torch.float32).min).triu()
    assert_close(scaled_dot_product_attention(Q, Q, Q, mask), stock(Q, Q, Q, mask))


def test_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(scaled_dot_product_attention(Q, Q, Q), stock(Q, Q, Q), atol=0.02, rtol=0.02)


@pytest.mark.parametrize(
    ("q", "options", "reason"),
    [
        (Q, {"dropout_p": 0.5}, "dropout"),
        (Q.double(), {}, "float64"),
        (torch.randn(1, 1, 3, 520), {}, "head size"),
        (Q, {"attn_mask": torch.randn(9, 9, requires_grad=True)}, "needs a gradient"),
    ],
)
def test_the_rest_goes_to_pytorch_with_one_warning(q, options, reason):
    def run(function):
        torch.manual_seed(1)
        return function(q, q, q, **options)

    with one_warning(reason):
        for _ in range(2):
            assert_close(run(scaled_dot_product_attention), run(stock))


@pytest.mark.parametrize(
    "inputs", [(Q, Q[:, :2], Q[:, :2]), (Q, Q[..., 1:], Q), (Q, Q, Q.half()), (Q, Q, Q, Q[0, 0])]
)
def test_a_mistake_is_pytorchs_error(inputs):
    with pytest.raises(RuntimeError):
        scaled_dot_product_attention(*inputs)


def test_it_can_take_the_place_of_pytorchs(monkeypatch):
    monkeypatch.setattr(
        torch.nn.functional, "scaled_dot_product_attention", scaled_dot_product_attention
    )
    q = Q.double()
    with one_warning("float64"):
        assert_close(torch.nn.functional.scaled_dot_product_attention(q, q, q), stock(q, q, q))


def test_it_compiles_whole_and_for_any_length():
    def attend(q):
        return scaled_dot_product_attention(q, q[:, :2], q[:, :2], is_causal=True, enable_gqa=True)

    compiled = torch.compile(attend, fullgraph=True, dynamic=True, backend="aot_eager")
    for length, stance in [(11, "default"), (40, "fail_on_recompile")]:
        q = torch.randn(3, 4, length, 8)
        with torch.compiler.set_stance(stance):
            assert_close(compiled(q), attend(q))
