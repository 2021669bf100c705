"""Dispatch by device. No GPU is involved: a stand-in library reports what reached it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from ...common.tests.plugin import run_python
from .. import _operators_native as native
from .stand_in_cuda import CPU, CUDA, FRAMEWORK, LIBRARY, NPU, PINNED, DeviceTensor

PACKAGE = Path(__file__).absolute().parents[1]
CALL = """
import numpy as np
from {0}.ops import _operators_native as native
from {0}.ops.tests.stand_in_cuda import FRAMEWORK, DeviceTensor
a = DeviceTensor(np.ones((2, 2), "float32"))
try:
    native.matmul(FRAMEWORK, 0xABC, a, a, None, 0)
except RuntimeError as error:
    print(error)
"""


def on(*device):
    return DeviceTensor(np.ones((2, 2), "float32"), device)


def test_the_library_gets_the_callers_pointers_stream_and_memory(monkeypatch):
    monkeypatch.setenv("KERNELWORKS_CUDA_LIBRARY", str(LIBRARY))
    a, b = on(CUDA, 1), on(CUDA, 1)
    got = f"got {a.array.ctypes.data:#x} and {b.array.ctypes.data:#x} on stream 0x1234"
    got += ", with 96 bytes"
    with pytest.raises(RuntimeError, match=f"^matmul: stand-in {got}$"):
        native.matmul(FRAMEWORK, 0x1234, a, b, None, 0)
    q, v = (DeviceTensor(tensor.array[None, None]) for tensor in (a, b))
    options = (None, 128, None, False, "top_left", False, None, 0, None, None, None, None, "bnsd")
    with pytest.raises(RuntimeError, match=f"^block_sparse_attention: stand-in {got}$"):
        native.block_sparse_attention(FRAMEWORK, 0x1234, q, q, v, *options, False, *[None] * 3)
    with pytest.raises(RuntimeError, match=f"{got}, and no wait$"):
        native.block_sparse_attention(FRAMEWORK, 0x1234, q, q, v, *options, True, *[None] * 3)


@pytest.mark.parametrize(
    ("a", "b", "error", "message"),
    [
        ((CUDA, 0), (CPU, 0), ValueError, "b: it is on cpu, but a is on cuda:0"),
        ((CUDA, 0), (CUDA, 1), ValueError, "b: it is on cuda:1, but a is on cuda:0"),
        ((NPU, 0), (NPU, 0), NotImplementedError, "a: it is on npu:0, .* only for cpu and cuda"),
        ((7, 0), (7, 0), NotImplementedError, "a: .* type 7, .* only for cpu and cuda"),
    ],
)
def test_devices_that_cannot_be_served(a, b, error, message):
    with pytest.raises(error, match=message):
        native.matmul(FRAMEWORK, 0, on(*a), on(*b), None, 0)


def test_pinned_memory_runs_on_the_cpu():
    result = native.matmul(FRAMEWORK, 0, on(PINNED, 0), on(CPU, 0), None, 0)
    assert result.array.tolist() == [[2, 2], [2, 2]]


@pytest.mark.parametrize(
    ("folder", "variable", "expected"),
    [
        ("installed/native", "", "on stream 0xabc"),
        ("kernels", "", "on stream 0xabc"),
        ("elsewhere", "", "build //kernels:libkernelworks_cuda.so, and set KERNELWORKS_CUDA_LIB"),
        ("installed/native", "/missing.so", "cannot load the library: /missing.so"),
        ("installed/native", "libm.so.6", "libm.so.6 is not a Kernelworks library"),
    ],
)
def test_where_the_library_is_looked_for(tmp_path, folder, variable, expected):
    for part in ("ops", "common"):
        shutil.copytree(PACKAGE.parent / part, tmp_path / "installed" / part)
    (tmp_path / folder).mkdir()
    shutil.copy(LIBRARY, tmp_path / folder / "libkernelworks_cuda.so")
    environment = {"KERNELWORKS_CUDA_LIBRARY": variable}
    result = run_python("-c", CALL.format("installed"), cwd=tmp_path, env=environment)
    assert expected in result.out, result
