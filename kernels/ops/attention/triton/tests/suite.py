"""Runs the conformance suite on the shipped fp16 instances, in the interpreter.

Usage: python -m kernels.ops.attention.triton.tests.suite FLAG...
KERNEL_SOURCE may replace the kernel.
"""

from . import interpreter  # noqa: F401

# isort: split

import ctypes
import os
import runpy
import sys
from ctypes import POINTER, c_char_p, c_void_p

import numpy as np

from .....tests import abi
from .. import launch
from ..instances import Library
from .arrays import Call

DTYPES = {0: np.float32, 1: np.float16, 4: np.int32, 5: np.int64, 6: np.uint16}
STRIDES = "batch_stride", "head_stride", "row_stride", "column_stride"
INSTANCES = {item.name: item for item in Library.read().instances if item.dtype == "fp16"}
FAILURE = ctypes.create_string_buffer(1000)


def at(address, dtype, count):
    return np.frombuffer(
        (ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype
    )


def view(array, *shape):
    first = at(array.data, DTYPES[getattr(array, "dtype", 1)], 1)
    strides = [getattr(array, name, 1) * first.itemsize for name in STRIDES]
    return np.lib.stride_tricks.as_strided(first, shape, strides)


def run(instance, a):
    out, rows = view(a.out, a.batch, a.heads, a.s_q, a.v_head_size), a.batch * a.heads * a.s_q
    lse = at(a.lse, np.float32, rows) if a.lse else np.empty(rows, np.float32)
    if a.s_kv == 0:
        # No launch takes an empty tensor. test_torch.py tests the code that answers this case.
        out[:], lse[:] = 0, -np.inf
        return None
    call = Call(
        view(a.q, a.batch, a.heads, a.s_q, a.head_size),
        view(a.k, a.batch, a.kv_heads, a.s_kv, a.head_size),
        view(a.v, a.batch, a.kv_heads, a.s_kv, a.v_head_size),
        a.scale,
        causal=bool(a.causal),
        bottom_right=bool(a.align),
        window=tuple(side - 1 if side else None for side in (a.window_left, a.window_right)),
    )
    if a.sabi.data:
        sabi = view(a.sabi, a.batch, a.heads, -(-a.s_q // a.block_q), a.sabi_width)
        call = call._replace(sabi=sabi, block_shape=(a.block_q, a.block_kv))
    if a.key_range.data:
        ranges = view(a.key_range, a.batch, 1, a.s_q if a.key_range.row_stride else 1, 2)
        call = call._replace(key_range=ranges[:, 0])
    call.run(instance, out, lse)
    return call.fault(out)


@ctypes.CFUNCTYPE(c_void_p, c_char_p, POINTER(abi.AttentionArgs))
def launcher(name, args):
    try:
        failure = run(INSTANCES[name.decode()], args.contents)
    except Exception as error:
        failure = f"exception: {error!r}"
    FAILURE.value = (failure or "").encode()[:999]
    return ctypes.addressof(FAILURE) if failure else None


def strings(words):
    return (c_char_p * (len(words) + 1))(*(word.encode() for word in words))


if __name__ == "__main__":
    if source := os.environ.get("KERNEL_SOURCE"):
        launch.block_sparse_attention = runpy.run_path(source)["block_sparse_attention"]
    suite, names = (
        ctypes.CDLL(abi.built("ops/attention/triton/tests/libsuite.so")),
        strings(INSTANCES),
    )
    sys.exit(suite.kw_run_suite(names, launcher, len(sys.argv), strings(sys.argv)))
