"""The operators as PyTorch's dispatcher, tracers and compiler see them."""

import contextlib
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from ...codegen import dlpack_fixture
from .. import _operators, block_sparse_attention, index_list_from_mask, matmul
from .stand_in_cuda import CUDA, LIBRARY, relabel

PACKAGE = __package__.removesuffix(".tests")
OPS = torch.ops.kernelworks


@pytest.mark.parametrize(
    ("shapes", "dtype", "gradients"),
    [
        (((8, 5), (5, 3)), torch.float32, True),
        (((2, 1, 4, 5), (3, 5, 6)), torch.bfloat16, True),
        (((5,), (2, 5, 3)), torch.float32, True),
        (((5,), (5,)), torch.float16, False),
    ],
)
def test_opcheck_of_matmul(shapes, dtype, gradients):
    inputs = tuple(torch.randn(shape, dtype=dtype, requires_grad=gradients) for shape in shapes)
    assert set(torch.library.opcheck(OPS.matmul.default, inputs).values()) == {"SUCCESS"}


@pytest.mark.parametrize("sparse", [False, True])
def test_opcheck_of_attention(sparse):
    q, k = torch.randn(2, 70, 4, 16).transpose(1, 2), torch.randn(2, 2, 90, 16)
    sabi = [index_list_from_mask(torch.rand(2, 4, 3, 2) < 0.7)] if sparse else []
    options = {"block_shape": [32, 64], "causal": True, "return_lse": True} if sparse else {}
    report = torch.library.opcheck(OPS.block_sparse_attention.default, (q, k, k, *sabi), options)
    assert set(report.values()) == {"SUCCESS"}


def test_opcheck_of_the_rest_of_the_schema_language():
    points = torch.randn(2, 4, 3, dtype=torch.float64)
    for operator, inputs, options in [
        (torch.ops.fixture.repeat, (points, 5), {}),
        (torch.ops.fixture.repeat, (points, 2, points[0, 0]), {"extras": False}),
        (torch.ops.fixture.shapes, (points[0], points[0, :, 0]), {"order": "cr", "kind": "int64"}),
        (torch.ops.fixture.echo, (torch.tensor(True),), {"last": 1}),
    ]:
        assert set(torch.library.opcheck(operator.default, inputs, options).values()) == {"SUCCESS"}
    flag = torch.tensor(True)
    assert_close(torch.ops.fixture.echo(flag, last=1), dlpack_fixture.echo(flag, last=1))


def test_a_tensor_is_contiguous_after_broadcasting_too():
    x, y, z = (torch.randn(s, dtype=torch.float64) for s in [(5, 1, 3, 4), (2, 3, 4), (3, 1)])
    assert_close(dlpack_fixture.add(x, y, z), x + y + z)


def test_a_backward_gets_the_results_that_it_saves(monkeypatch):
    module = SimpleNamespace(exponential=lambda gradient, x, out: (gradient * out,))
    monkeypatch.setitem(sys.modules, f"{dlpack_fixture.__package__}.gradients", module)
    x = torch.randn(5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(dlpack_fixture.exponential, x)
    assert set(torch.library.opcheck(torch.ops.fixture.exponential, (x,)).values()) == {"SUCCESS"}


def test_compile_makes_one_graph_for_every_length():
    def model(x, weight, mask):
        q = matmul(x, weight).relu()
        return block_sparse_attention(q, q, x, index_list_from_mask(mask), block_shape=(32, 32)) + 1

    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    weight = torch.randn(16, 16) / 4
    for length, stance in [(100, "default"), (150, "fail_on_recompile")]:
        blocks = -(-length // 32)
        inputs = torch.randn(2, 3, length, 16), weight, torch.rand(2, 3, blocks, blocks) < 0.6
        with torch.compiler.set_stance(stance):
            assert_close(compiled(*inputs), model(*inputs))


def test_compile_with_gradients():
    a, b = torch.randn(6, 5, requires_grad=True), torch.randn(5, 4)
    torch.compile(matmul, fullgraph=True, backend="aot_eager")(a, b).sum().backward()
    assert_close(a.grad, b.sum(1).expand(6, 5))


@pytest.mark.filterwarnings("ignore")
def test_tracers_and_transforms_see_the_call():
    def square(x):
        return matmul(x, x)

    class Square(torch.nn.Module):
        forward = staticmethod(square)

    a, b = torch.randn(2, 4, 4)
    assert_close(make_fx(square)(a)(b), b @ b)
    assert_close(torch.jit.trace(square, a)(b), b @ b)
    assert_close(torch.export.export(Square(), (a,)).module()(b), b @ b)
    assert_close(torch.vmap(square)(torch.stack([a, b])), torch.stack([a @ a, b @ b]))
    assert square(a.to("meta")).shape == (4, 4)
    with pytest.raises(ValueError, match=r"matmul: b: expected shape \(..., k, n\?\), not \(3, 4"):
        square(a[:3].to("meta"))


def test_the_cuda_kernel_passes_the_current_stream(monkeypatch):
    """Everything of CUDA's is a stand-in here."""
    to_dlpack = torch.utils.dlpack.to_dlpack
    monkeypatch.setenv("KERNELWORKS_CUDA_LIBRARY", str(LIBRARY))
    framework = _operators._bridge.framework._replace(
        to_dlpack=lambda x: relabel(to_dlpack(x), CUDA), exchange_api=None
    )
    monkeypatch.setattr(_operators._bridge, "framework", framework)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=0x77))
    a, b = torch.ones(2, 3, 3)
    with pytest.raises(
        RuntimeError, match=f"{a.data_ptr():#x} and {b.data_ptr():#x} on stream 0x77"
    ):
        OPS.matmul.default.redispatch(torch.DispatchKeySet(torch.DispatchKey.CUDA), a, b)


@pytest.mark.parametrize(
    "imports",
    [
        f"import torch, {PACKAGE}",
        f"import {PACKAGE}; find_spec('torch'); assert 'torch' not in sys.modules; import torch",
    ],
)
def test_either_import_order(imports):
    program = f"""
import sys
from importlib.util import find_spec
{imports}
assert type(torch.__spec__.loader).__name__ == "SourceFileLoader"
assert "Watcher" not in str(sys.meta_path)
print(torch.ops.kernelworks.matmul(torch.ones(3), torch.ones(3)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("tensor(3.)\n", "")


@pytest.mark.parametrize(
    ("grid", "shared", "options"),
    [
        ((5, 6), (6,), {}),
        ((5, 6), (6, 1), {"order": "cr", "block": [6, 1], "kind": "int64"}),
        ((1, 7, 6), (), {}),
        ((5, 6), (5,), {}),
        ((5,), (), {}),
        ((5, 6), (), {"order": "r"}),
        ((5, 6), (), {"block": [0, 1]}),
    ],
)
def test_tensors_without_memory_get_the_dispatcher_s_verdict(grid, shared, options):
    def verdict(device):
        tensors = (torch.ones(s, dtype=torch.float64, device=device) for s in (grid, shared))
        try:
            return [(t.shape, t.dtype) for t in torch.ops.fixture.shapes(*tensors, **options)]
        except ValueError:
            return "refused"

    assert verdict("meta") == verdict("cpu")
