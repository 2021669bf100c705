"""Version 1 of kernelworks.h through ctypes, with NumPy arrays. A uint16 array stands for bf16."""

import ctypes
import itertools
import os
from ctypes import byref, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

OK, INVALID_ARGUMENT, UNSUPPORTED = range(3)
GEMM, ATTENTION = range(2)
DTYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": np.uint16}
EPSILON = {"fp32": 2.0**-24, "fp16": 2.0**-11, "bf16": 2.0**-8}


def built(path):
    """A file of the //kernels package, from the runfiles or from bazel-bin."""
    return Path("kernels" if "TEST_SRCDIR" in os.environ else "bazel-bin/kernels", path).absolute()


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Options = structure(kernel=c_char_p, threads=c_int32, stream=c_void_p)
Matrix = structure(data=c_void_p, dtype=c_int32, row_stride=c_int64, column_stride=c_int64)
GemmArgs = structure(
    **dict.fromkeys("mnk", c_int64), alpha=c_float, beta=c_float, **dict.fromkeys("abc", Matrix)
)
Tensor = structure(data=c_void_p, batch_stride=c_int64, head_stride=c_int64, row_stride=c_int64)
AttentionArgs = structure(
    **dict.fromkeys(("batch", "heads", "kv_heads", "s_q", "s_kv", "head_size"), c_int64),
    dtype=c_int32,
    scale=c_float,
    **dict.fromkeys(("causal", "block_q", "block_kv"), c_int32),
    sabi=c_void_p,
    **dict.fromkeys(("q", "k", "v", "out"), Tensor),
    lse=c_void_p,
)


def encode(values, dtype):
    if dtype != "bf16":
        return np.asarray(values).astype(DTYPES[dtype])
    bits = np.asarray(values, np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def decode(array):
    if array.dtype == np.uint16:
        array = (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float64)


def dtype_code(array):
    return list(DTYPES.values()).index(array.dtype)


def strides(array):
    return [stride // array.itemsize for stride in array.strides]


def gemm_args(a, b, c, alpha=1.0, beta=0.0):
    matrices = (Matrix(x.ctypes.data, dtype_code(x), *strides(x)) for x in (a, b, c))
    return GemmArgs(*c.shape, a.shape[1], alpha, beta, *matrices)


def attention_args(q, k, v, out, lse=None, sabi=None, block=(128, 128), scale=None, causal=0):
    batch, heads, s_q, head_size = q.shape
    return AttentionArgs(
        *(batch, heads, k.shape[1], s_q, k.shape[2], head_size, dtype_code(q)),
        *(head_size**-0.5 if scale is None else scale, causal, *block),
        None if sabi is None else sabi.ctypes.data,
        *(Tensor(x.ctypes.data, *strides(x)[:3]) for x in (q, k, v, out)),
        None if lse is None else lse.ctypes.data,
    )


class Library:
    def __init__(self, path):
        self.c = ctypes.CDLL(str(path))
        self.c.kw_last_error.restype = self.c.kw_kernel_name.restype = c_char_p
        self.c.kw_kernel_name.argtypes = [c_int32, c_size_t]

    def kernels(self, operation):
        names = (self.c.kw_kernel_name(operation, index) for index in itertools.count())
        return [name.decode() for name in itertools.takewhile(bool, names)]

    @property
    def error(self):
        return self.c.kw_last_error().decode()

    def run(self, args, kernel=None, threads=1):
        function = self.c.kw_gemm if isinstance(args, GemmArgs) else self.c.kw_attention
        return function(byref(args), byref(Options(kernel and kernel.encode(), threads)))

    def choose(self, args, threads=1):
        name = c_char_p()
        is_gemm = isinstance(args, GemmArgs)
        function = self.c.kw_gemm_choose if is_gemm else self.c.kw_attention_choose
        assert function(byref(args), byref(Options(None, threads)), byref(name)) == OK
        return name.value.decode()
