"""The linear layers and their kin on PyTorch's tensors: bf16, gradients, autocast and threads."""

import copy
import io
import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from .. import grouped_matmul, linear, matmul, pack_weight, quant_linear

OPS = torch.ops.kernelworks
ACTIVATIONS = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def layer(rows=(5,), n=7, k=9, **options):
    return [torch.randn(shape, **options) for shape in [(*rows, k), (n, k), (n,)]]


def integers(m=5, n=7, k=9):
    x, weight = (torch.randint(-128, 128, (side, k), dtype=torch.int8) for side in (m, n))
    return x, weight, torch.rand(m), torch.rand(n), torch.randn(n)


@pytest.mark.parametrize("seed", range(40))
def test_bfloat16_is_the_rounded_exact_result(seed):
    torch.manual_seed(seed)
    m, n, k = (int(torch.randint(1, most, ())) for most in ([4, 40, 300][seed % 3], 200, 700))
    x, weight, bias = layer((m,), n, k, dtype=torch.bfloat16)
    name, activation = list(ACTIVATIONS.items())[seed % 5]
    expected = activation(functional.linear(x.double(), weight.double(), bias.double()))
    for each in (weight, weight.T.contiguous().T, pack_weight(weight)):
        out = linear(x, each, bias, activation=name)
        assert out.dtype == torch.bfloat16
        assert_close(out.double(), expected, rtol=2**-8, atol=2e-4)
    ends = torch.tensor([m // 2, m // 2, m])
    stack = torch.stack([weight.T, -weight.T, 2 * weight.T])
    doubled = x.double() @ weight.double().T * (1 + (torch.arange(m) >= m // 2))[:, None]
    assert_close(grouped_matmul(x, stack, ends).double(), doubled, rtol=2**-8, atol=2e-4)


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("rows", [(), (6,), (2, 3), (0,)])
def test_linear_has_pytorchs_gradients(name, rows):
    inputs = layer(rows, requires_grad=True)

    def gradients(out):
        first = torch.autograd.grad(out.sin().sum(), inputs, create_graph=True)
        return first, torch.autograd.grad(first[0].sum(), inputs[1])

    expected = gradients(ACTIVATIONS[name](functional.linear(*inputs)))
    assert_close(gradients(linear(*inputs, activation=name)), expected, atol=1e-3, rtol=1e-3)


def test_a_packed_weight_is_a_constant_that_can_be_saved():
    x, weight, _ = layer(requires_grad=True)
    torch.save(copy.deepcopy(pack_weight(weight)), file := io.BytesIO())
    out = linear(x, torch.load(io.BytesIO(file.getvalue())))
    assert_close(out, x @ weight.T)
    with pytest.raises(NotImplementedError, match="a packed or quantised weight is for inference"):
        out.sum().backward()
    with pytest.raises(ValueError, match="dtype, shape and elements unchanged"):
        linear(x.bfloat16(), pack_weight(weight).bfloat16())


def test_opcheck():
    x, weight, bias = layer((2, 3), requires_grad=True)
    whole = integers()
    for operator, inputs, options in [
        (OPS.linear, (x, weight, bias), {"activation": "silu"}),
        (OPS.linear, layer(dtype=torch.bfloat16, requires_grad=True)[:2], {}),
        (OPS.linear, (x.detach(), pack_weight(weight)), {}),
        (OPS.pack_weight, (weight.detach().bfloat16(),), {}),
        (OPS.quant_linear, whole, {"out_dtype": "bfloat16"}),
        (OPS.quant_linear, (whole[0], pack_weight(whole[1]), *whole[2:4]), {}),
        (OPS.grouped_matmul, (torch.randn(5, 4), torch.randn(2, 4, 3), torch.tensor([2, 5])), {}),
    ]:
        assert set(torch.library.opcheck(operator, tuple(inputs), options).values()) == {"SUCCESS"}


def test_one_compiled_graph_serves_every_row_count():
    _, weight, bias = layer()
    packed, whole = pack_weight(weight), integers()
    experts = torch.randn(2, 7, 4)

    def model(x, ends):
        hidden = linear(x, packed, bias, activation="relu") + linear(x, weight)
        hidden = hidden + quant_linear(x.to(torch.int8), whole[1], x[:, 0], whole[3])
        return grouped_matmul(hidden, experts, ends)

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows, stance in [(11, "default"), (30, "fail_on_recompile")]:
        inputs = torch.randn(rows, 9), torch.tensor([3, rows])
        with torch.compiler.set_stance(stance):
            assert_close(compiled(*inputs), model(*inputs))


def test_autocast():
    x, weight, bias = layer(requires_grad=True)
    packed = pack_weight(weight)
    with torch.autocast("cpu", torch.bfloat16):
        out = linear(x, weight, bias)
        assert_close(out, functional.linear(x, weight, bias))
        assert_close(linear(x, pack_weight(weight), bias), out)
        assert_close(linear(x.bfloat16(), packed, bias), out, atol=0.05, rtol=0.02)
        assert grouped_matmul(x, weight.T[None], torch.tensor([5])).dtype == torch.bfloat16
        assert quant_linear(*integers()).dtype == torch.float32
        assert_close(matmul(x, weight.T), x @ weight.T)
        assert_close(matmul(x.bfloat16(), weight.T), x @ weight.T)
    out.sum().backward()
    assert_close(weight.grad, x.bfloat16().float().sum(0).expand(7, 9), atol=0.05, rtol=0.02)


@pytest.mark.parametrize("kept_bytes", [0, 16, 4 * 64 * 64 - 4])
def test_a_storage_that_is_too_small_is_refused(kept_bytes):
    whole = torch.ones(64, 64)
    part = whole[32:].T
    whole.untyped_storage().resize_(kept_bytes)
    with pytest.raises(ValueError, match="matmul: b: "):
        matmul(torch.ones(2, 64), part)


def test_unaligned_and_scattered_tensors():
    x, weight, bias = layer((4, 6))
    shifted = torch.frombuffer(bytearray(b"\0" + weight.numpy().tobytes()), dtype=x.dtype, offset=1)
    scattered = x.transpose(0, 1)[::2]
    assert_close(linear(scattered, shifted.view(7, 9), bias), scattered @ weight.T + bias)


@pytest.mark.parametrize(
    ("variable", "keyword", "started"),
    [("", 0, 0), ("", 3, 0), ("", 5, 4), ("6", 0, 5), ("6", 1, 0)],
)
def test_pytorchs_own_threads_serve_unless_more_are_asked_for(variable, keyword, started):
    program = f"""
import os, torch, {__package__.removesuffix(".tests")} as ops
torch.set_num_threads(3)
x = torch.ones(1000, 1000) + 1
before = len(os.listdir("/proc/self/task"))
assert (ops.linear(x, x, threads={keyword}) == 4000).all()
print(len(os.listdir("/proc/self/task")) - before)
"""
    environment = os.environ | {"KERNELWORKS_NUM_THREADS": variable}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert done.stdout == f"{started}\n".encode(), done.stderr
