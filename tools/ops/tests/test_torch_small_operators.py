"""rms_norm, rotary_embedding and gated_activation against PyTorch's own, with their gradients."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from ... import ops


def rms_norm(x, weight, residual):
    return functional.rms_norm(x + residual, weight.shape, weight, 1e-5) + 2 * (x + residual)


def our_rms_norm(x, weight, residual):
    out, total = ops.rms_norm(x, weight, 1e-5, residual=residual, return_sum=True)
    return out + 2 * total


def rotary(x, cos, sin):
    """As Llama's, whose tables hold each angle twice."""
    cos, sin = (torch.cat([each, each], -1).unsqueeze(-3) for each in (cos, sin))
    x = x.transpose(1, 2)
    return x * cos + torch.cat([-x[..., 5:], x[..., :5]], -1) * sin


def our_rotary(x, cos, sin):
    return ops.rotary_embedding(x.transpose(1, 2), cos, sin)


PAIRS = {
    "rms_norm": (our_rms_norm, rms_norm, [(2, 3, 37), (37,), (3, 37)]),
    "rotary": (our_rotary, rotary, [(2, 7, 3, 10), (7, 5), (7, 5)]),
    "gated": (
        lambda both: ops.gated_activation(*both.chunk(2, -1)),
        lambda both: functional.silu(both[..., :19]) * both[..., 19:],
        [(2, 3, 38)],
    ),
}


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("name", PAIRS)
def test_values_and_gradients(name, is_compiled):
    torch.manual_seed(0)
    ours, stock, shapes = PAIRS[name]
    if is_compiled:
        ours = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    found, expected = ours(*inputs), stock(*inputs)
    assert_close(found, expected)
    slope = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(each, inputs, slope) for each in (found, expected)))


@pytest.mark.parametrize("activation", ["silu", "gelu", "gelu_tanh", "relu"])
def test_huge_gates_and_nan(activation):
    gate = torch.tensor([-3e38, -200, -0.0, 200, 3e38, torch.nan])
    found = ops.gated_activation(gate, torch.ones(6), activation=activation)
    assert_close(found, gate.relu(), equal_nan=True)


def test_a_row_of_zeros_stays_zero_and_fp16_squares_do_not_overflow():
    x = torch.tensor([[0.0] * 8, [60000.0] * 8]).half()
    assert ops.rms_norm(x, torch.ones(8)).tolist() == [[0] * 8, [1] * 8]


def test_an_odd_head_is_refused():
    with pytest.raises(ValueError, match=r"x: .*pairs\*2"):
        ops.rotary_embedding(torch.ones(1, 1, 5), torch.ones(1, 2), torch.ones(1, 2))
