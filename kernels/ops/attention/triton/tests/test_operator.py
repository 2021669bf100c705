"""From kernelworks.ops to the kernels, in whichever Triton's interpreter is here."""

from kernels.ops.attention.triton.tests.interpreter import IS_ASCENDS, Guarded

# isort: split

import ctypes
import inspect
import json
import mmap

import numpy as np
import pytest
from triton.runtime.interpreter import InterpreterBuilder

from kernels.ops.attention.triton.tests.support import assert_agrees, draw, in_triton
from tools import ops
from tools.common.tests.plugin import run_python
from tools.ops import _operators_native as native
from tools.ops._folders import host
from tools.ops.tests.stand_in_cuda import CUDA, FRAMEWORK, LIBRARY, ROCM, DeviceTensor

host.Interpreter = Guarded
MAP_NORESERVE = 0x4000
latest_kernel = ops._library["kw_latest_kernel"]
latest_kernel.restype = ctypes.c_char_p


def attend(*qkv, **options):
    with in_triton():
        return ops.block_sparse_attention(*qkv, **options)


def lists(*rows):
    return np.array([[rows]], np.int32)


def on(device, function, *tensors, **options):
    """Calls an operator with the host's arrays, which claim to be on that device."""
    bound = inspect.signature(function).bind(
        *(DeviceTensor(x, (device, 0)) for x in tensors), **options
    )
    bound.apply_defaults()
    results = getattr(native, function.__name__)(FRAMEWORK, 0, *bound.arguments.values())
    return [result.array for result in results]


def test_it_is_opt_in():
    script = "from kernels.ops.attention.triton.tests.test_operator import *;"
    script += "on(ROCM, ops.block_sparse_attention, *draw(*[(1, 1, 9, 8)] * 3))"
    assert "never run on rocm, so they wait for enable_triton()" in run_python("-c", script).err


def test_an_amd_gpus_tensors_go_to_triton():
    ops.enable_triton()
    qkv = draw(*[(1, 1, 40, 16)] * 3)
    assert_agrees(on(ROCM, ops.block_sparse_attention, *qkv, causal=True)[0], *qkv, causal=True)


def test_on_nvidias_it_decodes_and_serves_what_the_library_lacks(monkeypatch):
    ops.enable_triton()
    q, k, v, d_out = draw(*[(1, 1, 40, 16)] * 4)
    # With no CUDA library, and then with one that takes a prompt and has no backward.
    out, lse = on(CUDA, ops.block_sparse_attention, q, k, v, return_lse=True)
    assert_agrees(out, q, k, v)
    monkeypatch.setenv("KERNELWORKS_CUDA_LIBRARY", str(LIBRARY))
    with pytest.raises(RuntimeError, match="stand-in got"):
        on(CUDA, ops.block_sparse_attention, q, k, v)
    assert_agrees(on(CUDA, ops.block_sparse_attention, q[:, :, :1], k, v)[0], q[:, :, :1], k, v)
    found = on(CUDA, ops.block_sparse_attention_backward, q, k, v, out, lse, d_out)
    exact = ops.block_sparse_attention_backward(q, k, v, out, lse, d_out)
    np.testing.assert_allclose(found, exact, atol=3e-3)
    with pytest.raises(NotImplementedError, match=r"stand-in has no backward; and .* not fp32"):
        on(
            CUDA,
            ops.block_sparse_attention_backward,
            *(x.astype("f") for x in (q, k, v, out, lse, d_out)),
        )


def test_known_answers():
    ones = np.ones((1, 1, 512, 128), np.float16)
    options = {"block_shape": (128, 512), "return_lse": True}
    out, lse = attend(ones[:, :, :130], ones, ones, lists([0], [-1]), **options)
    assert (out[0, 0, :128] == 1).all()
    assert lse[0, 0, :128] == pytest.approx(17.5520, abs=1e-4)
    assert (out[0, 0, 128:] == 0).all()
    assert (lse[0, 0, 128:] == -np.inf).all()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_offsets_beyond_32_bits(axis):
    """Each stride fits 32 bits, and twice it does not. Only the touched pages take memory."""
    memory = np.frombuffer(mmap.mmap(-1, 1 << 33, mmap.MAP_PRIVATE | MAP_NORESERVE), np.float16)
    shape, strides = [1, 1, 5, 8], [0, 0, 16, 2]
    shape[axis], strides[axis] = 3, 2 * (2**30 + 256)
    q, k, v = (np.lib.stride_tricks.as_strided(memory[48 * i :], shape, strides) for i in range(3))
    q[:], k[:], v[:] = draw(shape, shape, shape)
    assert_agrees(attend(q, k, v), q, k, v)


def test_block_numbers_beyond_15_bits():
    q, last = draw((1, 1, 5, 8), (1, 1, 32, 8))
    k = np.zeros((1, 1, 40_001 * 32, 8), np.float16)
    k[:, :, -32:] = last
    sabi = lists([40_000, -1]).astype(np.uint16)
    assert_agrees(attend(q, k, k, sabi, block_shape=(32, 32)), q, last, last)


@pytest.mark.parametrize(("softcap", "lowest"), [(1e7, 0), (0.5, 0), (None, np.finfo("f").min)])
def test_extreme_softcaps_and_biases(softcap, lowest):
    qkv = draw(*[(1, 1, 9, 16)] * 3)
    options = {"softcap": softcap, "bias": np.full((9, 9), lowest, np.float32)}
    assert_agrees(attend(*qkv, **options), *qkv, **options)


def test_gradients_of_rows_that_a_finite_bias_masks():
    q, k, v, d_out = draw(*[(1, 1, 9, 16)] * 4)
    bias = np.where(np.arange(9)[:, None] < 3, np.finfo("f").min, np.zeros((9, 9), "f"))
    out, lse = attend(q, k, v, bias=bias, return_lse=True)
    with in_triton():
        found = ops.block_sparse_attention_backward(q, k, v, out, lse, d_out, bias=bias)
    exact = ops.block_sparse_attention_backward(q, k, v, out, lse, d_out, bias=bias)
    np.testing.assert_allclose(found, exact, atol=5e-3)


@pytest.fixture
def products(monkeypatch):
    """The rows of the second operand of each."""
    seen, dot = [], InterpreterBuilder.create_dot
    monkeypatch.setattr(
        InterpreterBuilder, "create_dot", lambda *x: seen.append(x[2].data.shape) or dot(*x)
    )
    return seen


@pytest.mark.parametrize(
    ("options", "blocks"),
    [
        ({"causal": True}, 1 + 2 + 3),
        ({"window": (0, 0)}, 3),
        ({"key_range": np.array([[[130, 250]]])}, 3),
        ({"sabi": lists([0, 2], [-1, -1], [1, -1]), "block_shape": (128, 128)}, 3),
    ],
    ids=["causal", "window", "key_range", "sabi"],
)
def test_hidden_tiles_are_not_multiplied(products, options, blocks):
    qkv = draw(*[(1, 1, 384, 16)] * 3)
    assert_agrees(attend(*qkv, **options), *qkv, **options)
    assert sum(np.prod(products, axis=1)) == 2 * blocks * 128 * 64


def test_decoding_reads_a_groups_keys_once_and_splits_them(products, monkeypatch):
    grids, usual = [], InterpreterBuilder.set_grid_dim
    monkeypatch.setattr(
        InterpreterBuilder, "set_grid_dim", lambda *x: grids.append(x[1]) or usual(*x)
    )
    qkv = draw((1, 8, 1, 128), *[(1, 1, 1024, 128)] * 2)
    assert_agrees(attend(*qkv), *qkv)
    assert sum(np.prod(products, axis=1)) == 2 * 1024 * 128
    assert grids[1] == (
        3 if IS_ASCENDS else 8
    )  # On Ascend, its three cores take the tasks in turn.


def test_a_selection_chooses_the_kernel(tmp_path):
    qkv = draw(*[(1, 1, 40, 64)] * 3)
    case = {"b": 1, "h": 1, "kv_heads": 1, "s_q": [32, 64], "s_kv": 40, "d": 64}
    kernel = "triton910b_attention_fp16_d256_64x128_buffers2"
    row = {
        "operation": "attention",
        "case": case | {"dtype": "fp16", "causal": False},
        "kernel": kernel,
    }
    (tmp_path / "rows.json").write_text(json.dumps({"format_version": 1, "shapes": [row]}))
    for path, expected in (tmp_path / "rows.json", True), (None, False):
        ops.use_selection(path)
        latest_kernel(True)
        out = attend(*qkv)
        assert (latest_kernel(False).decode() == kernel) == expected
        assert_agrees(out, *qkv)
