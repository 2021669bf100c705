"""The path from PyTorch to the kernel, with the interpreter as the device."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from kernels.ops.attention.triton.tests import interpreter

sys.path.insert(0, str(Path(__file__).absolute().with_name("stand_in")))

import torch
import torch_npu

from tools import ops
from tools.ops._folders import host

# The interpreter is on, and yet the host must take it for a device.
host._mend_interpreter(interpreter.interpreter)
host.Interpreter = host.Device

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
attention = ops.block_sparse_attention


def qkv(heads=2, kv_heads=1, s_q=70, s_kv=150, d=40, d_v=40, batch=2):
    torch.manual_seed(s_q)
    shapes = (heads, s_q, d), (kv_heads, s_kv, d), (kv_heads, s_kv, d_v)
    return [torch.randn(batch, *shape).half() for shape in shapes]


def on_npu(*arguments, **keywords):
    def move(x):
        return torch_npu.Tensor(x) if isinstance(x, torch.Tensor) else x

    return attention(*map(move, arguments), **{name: move(x) for name, x in keywords.items()})


def agrees(q, k, v, **options):
    found = on_npu(q, k, v, return_lse=True, **options)
    options.pop("kernel_name", None)
    exact = attention(q.float(), k.float(), v.float(), return_lse=True, **options)
    assert [(x.device.type, x.dtype) for x in found] == [("npu", q.dtype), ("npu", torch.float32)]
    for ours, theirs in zip(found, exact, strict=True):
        torch.testing.assert_close(ours.cpu().float(), theirs, atol=2e-3, rtol=1e-3)


def lists(*rows, dtype=torch.int32):
    return torch.tensor(rows, dtype=torch.int32).to(dtype)[None, None]


def test_it_is_opt_in(monkeypatch):
    """This test comes first."""
    with pytest.raises(NotImplementedError, match="never run on npu"):
        on_npu(*qkv())
    monkeypatch.setattr(torch_npu.npu, "name", "Ascend310P3")
    with pytest.raises(RuntimeError, match="for Ascend A2 and A3, and this NPU is an Ascend310P3"):
        ops.enable_npu()
    monkeypatch.setattr(torch_npu, "__version__", "2.14.0")
    with pytest.raises(
        ImportError, match=r"3.2.0 with torch_npu 2.12 or 2.13, .* 3.2.0 and 2.14.0"
    ):
        ops.enable_npu()
    monkeypatch.setattr(torch_npu.npu, "is_available", lambda: False)
    with pytest.raises(RuntimeError, match="sees no NPU"):
        ops.enable_npu()


@pytest.fixture
def enabled():
    ops.enable_npu()


BLOCKS = {"block_shape": (64, 32)}
RANGES = torch.stack([torch.arange(70) // 30 * 50, torch.arange(70) // 30 * 50 + 20], -1)[None]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"causal": True, "causal_align": "bottom_right", "scale": 0.3},
        {"window": (9, None)},
        {"sabi": lists([0, 4, -1], [-1, -1, -1]), **BLOCKS},
        {"sabi": lists([1, 3], [4, -1], dtype=torch.uint16).expand(2, 2, 2, 2), **BLOCKS},
        {"key_range": torch.tensor([[[20, 150]], [[9, 9]]]).expand(2, 70, 2)},
        {"key_range": RANGES.int(), "causal": True},
        {"softcap": 3.0, "bias": torch.randn(70, 150)},
        {"kernel_name": "triton910b_attention_fp16_d256_64x128_buffers2"},
    ],
    ids="-".join,
)
def test_agrees_with_the_cpu(enabled, options):
    agrees(*qkv(), **options)


def test_layouts(enabled):
    q, k, v = qkv(d_v=24)
    agrees(*(x.transpose(1, 2).contiguous() for x in (q, k, v)), layout="bsnd")
    agrees(q.mT.contiguous().mT, k[:1].expand_as(k), v)
    fractal = torch_npu.npu_format_cast(k.to("npu"), torch_npu.FRACTAL_NZ)
    assert torch.equal(attention(q.to("npu"), fractal, v.to("npu")).cpu(), on_npu(q, k, v).cpu())


@pytest.mark.parametrize("sizes", [{"s_kv": 0}, {"s_q": 0}, {"batch": 0}])
def test_empty_tensors(enabled, sizes):
    agrees(*qkv(**sizes))


@pytest.mark.parametrize(
    "options",
    [
        {"sabi": lists([2, 1], [0, 1]), **BLOCKS},
        {"sabi": lists([1, 1], [0, 1]), **BLOCKS},
        {"sabi": lists([0, 5], [0, 1], dtype=torch.uint16), **BLOCKS},
        {"sabi": lists([0, 1], [-1, 1], dtype=torch.uint16), **BLOCKS},
        {"sabi": lists([0, 1], [-2, 1]), **BLOCKS},
        {"sabi": lists([0, 1]), **BLOCKS},
        {"sabi": lists([0]), "block_shape": (2048, 128)},
        {"key_range": torch.tensor([[[0, 151]]])},
        {"causal_align": "middle"},
        {"window": (-1, 0)},
        {"scale": float("nan")},
    ],
    ids=str,
)
def test_refuses_in_the_cpus_words(enabled, options):
    with pytest.raises(ValueError, match="block_sparse_attention") as on_cpu:
        attention(*qkv(), **options)
    with pytest.raises(ValueError, match="block_sparse_attention") as found:
        on_npu(*qkv(), **options)
    assert str(found.value) == str(on_cpu.value)


def test_decoding_and_training(enabled):
    agrees(*qkv(s_q=1, s_kv=400))
    gradients = []
    for move in (torch_npu.Tensor, torch.Tensor.float):
        inputs = [move(x).requires_grad_() for x in qkv()]
        out = attention(*inputs, causal=True, window=(30, None))
        gradients.append(torch.autograd.grad(out, inputs, out.detach()))
    for found, exact in zip(*gradients, strict=True):
        torch.testing.assert_close(found.cpu().float(), exact, atol=1e-2, rtol=1e-2)


def test_refuses_what_only_the_cpu_has(enabled):
    q, k, v = qkv()
    with pytest.raises(NotImplementedError, match="the last axis of a bias"):
        on_npu(q, k, v, bias=torch.zeros(150, 70).T)
    with pytest.raises(NotImplementedError, match="not fp32"):
        on_npu(q.float(), k.float(), v.float())
    with pytest.raises(ValueError, match="none named 'fastest'"):
        on_npu(q, k, v, kernel_name="fastest")
    with pytest.raises(ValueError, match="k: it is on cpu, but q is on npu"):
        attention(q.to("npu"), k, v.to("npu"))


def test_it_waits_only_to_check_a_list(enabled):
    q, k, v = (x.to("npu") for x in qkv(batch=1, heads=1))
    sabi = lists([0, 4], [1, 2]).to("npu")
    for options, waits in (
        ({}, False),
        ({"sabi": sabi, **BLOCKS}, True),
        ({"sabi": sabi, "no_wait": True, **BLOCKS}, False),
    ):
        torch_npu.waits.clear()
        attention(q, k, v, **options)
        assert bool(torch_npu.waits) == waits


def tool(name, *arguments, cwd):
    program = Path("tools", name, name).absolute()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "TRITON"))}
    return subprocess.run(
        [program, *arguments], cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )


def test_the_sweep_feeds_plot_and_select(tmp_path):
    python = tmp_path / "python"
    folders = [*map(os.path.abspath, sys.path), os.path.abspath("third_party/python/import_path")]
    path = shlex.quote(os.pathsep.join(folders))
    module = "kernels.ops.attention.triton.tests.stand_in_python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH={path} exec {shlex.quote(sys.executable)} -m {module} "$@"\n'
    )
    python.chmod(0o755)
    flags = ["--attention=1,1,140,200", "--decode=1,4,2,300,128", "--block=128x64", "--dtype=fp16"]
    flags += [
        "--backward=1,1,70,64",
        "--sparsity=0.5",
        "--repetitions=1",
        "--kernels=all",
        f"--python={python}",
    ]
    done = tool("bench", "sweep", "--backend=npu", *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    stored = json.loads((tmp_path / "sweep-results/results.json").read_text())
    assert "interpreter" in stored["machine"]["npu"]
    # The stand-in lacks the backward of PyTorch's own attention.
    outcomes = {
        (r["backend"], r.get("reason", ""))
        for r in stored["results"]
        if r["implementation"] != "sdpa"
    }
    assert outcomes == {("npu", "")}
    d256, d512 = (f"triton910b_attention_fp16_{t}_buffers2" for t in ("d256_64x128", "d512_32x128"))
    timed = {(r["kernel"], r["case"]["sparsity"]) for r in stored["results"]}
    assert timed >= {("npu_fusion_attention", 0), (d256, 0), (d512, 0), (d256, 0.5), (d512, 0.5)}
    assert all(any(word in kernel for kernel, _ in timed) for word in ("_decode_", "_backward_"))
    assert "vs_reference" in done.stdout
    assert tool("bench", "plot", "sweep-results/results.json", cwd=tmp_path).returncode == 0
    selected = tool("catlass", "select", "sweep-results/results.json", "-o", "s.yaml", cwd=tmp_path)
    assert selected.returncode == 0, selected.stderr
    assert "triton910b_attention_backward" in (tmp_path / "s.yaml").read_text()
