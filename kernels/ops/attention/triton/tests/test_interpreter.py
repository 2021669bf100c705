"""The kernel's own source, in triton-ascend's interpreter, on the tiles that the build compiles."""

from kernels.ops.attention.triton.tests import interpreter  # noqa: F401

# isort: split

import itertools
import mmap
import os
from pathlib import Path

import numpy as np
import pytest
from triton.runtime.interpreter import InterpreterBuilder

from kernels.ops.attention.triton import kernel
from kernels.ops.attention.triton.instances import Instance, Library
from kernels.ops.attention.triton.tests.arrays import Call
from tools.common.tests.plugin import run_python

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LIBRARY = Library.read()
FP16 = [instance for instance in LIBRARY.instances if instance.dtype == "fp16"]
MAP_NORESERVE = 0x4000
SIDES = 128, 256, 512, 1024
EVERYTHING = bool(os.environ.get("EVERYTHING"))


def suite(*flags, **env):
    return run_python("-m", "kernels.ops.attention.triton.tests.suite", "--small", *flags, env=env)


def draw(*shapes):
    random = np.random.default_rng(7)
    return [random.standard_normal(shape, np.float32).astype(np.float16) for shape in shapes]


def run(call, out=None):
    q = call.q
    out = np.full_like(q, np.nan) if out is None else out
    lse = np.full(q.shape[:3], np.nan, np.float32)
    case = {"dtype": "fp16", "d": q.shape[3], "s_q": q.shape[2], "s_kv": call.k.shape[2]}
    call.run(LIBRARY.choose(case), out, lse)
    return out, lse


@pytest.mark.parametrize("instance", FP16, ids=lambda instance: instance.name)
def test_conformance(instance):
    parts = [""] if EVERYTHING else ["ragged_sparse", "random_3"]
    done = suite("--only=" + ",".join(f"{instance.name}/{part}" for part in parts))
    assert done.status == 0, done.out + done.err
    assert done.out.count("PASS") >= (22 if EVERYTHING else 2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("tl.where(beyond < 0,", "tl.where(beyond < 2,", id="edge mask"),
        pytest.param("sums * decay[:, None] +", "sums +", id="rescale"),
        pytest.param(
            "_block(blocks, step // steps_in_block)", "step // steps_in_block", id="index"
        ),
    ],
)
def test_a_planted_bug_fails(tmp_path, old, new):
    source = Path(kernel.__file__).read_text()
    assert source.count(old) == 1
    (tmp_path / "planted.py").write_text(source.replace(old, new))
    done = suite(f"--only={FP16[0].name}/ragged_sparse", KERNEL_SOURCE=str(tmp_path / "planted.py"))
    assert done.status == 1
    assert "the error is" in done.out


@pytest.mark.parametrize(
    "block_shape", [*itertools.product(SIDES, SIDES)] if EVERYTHING else [(256, 512)], ids=str
)
def test_the_benchmarks_block_shapes(block_shape):
    """Both axes end in a partial block."""
    s_q, s_kv = block_shape[0] + 22, 2 * block_shape[1] + 22
    q, k, v = draw((1, 1, s_q, 128), *[(1, 1, s_kv, 128)] * 2)
    call = Call(q, k, v, 128**-0.5, np.array([[[[1, -1], [0, 2]]]]), block_shape)
    assert call.fault(run(call)[0]) is None


def test_known_answers():
    ones = np.ones((1, 1, 512, 128), np.float16)
    sabi = np.array([[[[0], [-1]]]])
    out, lse = run(Call(ones[:, :, :130], ones, ones, 128**-0.5, sabi, (128, 512)))
    assert (out[0, 0, :128] == 1).all()
    assert lse[0, 0, :128] == pytest.approx(17.5520, abs=1e-4)
    assert (out[0, 0, 128:] == 0).all()
    assert (lse[0, 0, 128:] == -np.inf).all()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_offsets_beyond_32_bits(axis):
    """Each stride fits 32 bits, and twice it does not. Only the touched pages take memory."""
    memory = np.frombuffer(mmap.mmap(-1, 1 << 33, mmap.MAP_PRIVATE | MAP_NORESERVE), np.float16)
    shape, strides = [1, 1, 2, 8], [0, 0, 16, 2]
    shape[axis], strides[axis] = 3, 2 * (2**30 + 64)
    q, k, v, out = (
        np.lib.stride_tricks.as_strided(memory[16 * i :], shape, strides) for i in range(4)
    )
    q[:], k[:], v[:] = draw(shape, shape, shape)
    call = Call(q, k, v, 0.3)
    assert call.fault(run(call, out)[0]) is None


def test_block_numbers_beyond_15_bits():
    q, last = draw((1, 1, 3, 8), (1, 1, 32, 8))
    k = np.zeros((1, 1, 40_001 * 32, 8), np.float16)
    k[:, :, -32:] = last
    out, _ = run(Call(q, k, k, 0.3, np.array([[[[40_000, -1]]]]), (32, 32)))
    assert Call(q, last, last, 0.3).fault(out) is None


@pytest.mark.parametrize(
    ("options", "tiles"),
    [
        ({"causal": True}, 1 + 2 + 3),
        ({"window": (0, 0)}, 3),
        ({"key_range": np.array([[[130, 250]]])}, 3),
        ({"sabi": np.array([[[[0, 2], [-1, -1], [1, -1]]]])}, 3),
    ],
    ids=["causal", "window", "key_range", "sabi"],
)
def test_hidden_tiles_are_not_multiplied(monkeypatch, options, tiles):
    products, dot = [], InterpreterBuilder.create_dot
    monkeypatch.setattr(InterpreterBuilder, "create_dot", lambda *x: products.append(1) or dot(*x))
    call = Call(*draw(*[(1, 1, 384, 16)] * 3), 0.25, **options)
    assert call.fault(run(call)[0]) is None
    assert len(products) == 2 * tiles


def test_the_choice_of_an_instance():
    tall = Instance("tall", "fp16", 128, (128, 128), 2)
    wide = tall._replace(name="wide", tile=(64, 256))
    case = {"dtype": "fp16", "d": 80, "s_q": 999, "s_kv": 999, "causal": False}
    small, large = ({**case, "block_q": side, "block_kv": 256} for side in (64, 512))
    assert Library((tall, wide), ()).choose(small) == wide
    assert Library((tall, wide), ()).choose(large) == tall
    row = {name: str(value).lower() for name, value in large.items()} | {"sparsity": "0.5"}
    tuned = Library((tall, wide), ((row, "wide"),))
    assert tuned.choose(large) == wide
    assert tuned.choose(large, "tall") == tuned.choose(large | {"s_q": 998}) == tall
    with pytest.raises(NotImplementedError, match="head sizes up to 128, not 129"):
        tuned.choose(case | {"d_v": 129})
