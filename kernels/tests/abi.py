"""kernelworks.h through ctypes, with NumPy arrays. A uint16 array stands for bf16."""

import ctypes
import itertools
import os
from ctypes import byref, c_char_p, c_double, c_float, c_int32, c_int64, c_size_t, c_void_p, sizeof
from pathlib import Path

import numpy as np

OK, INVALID_ARGUMENT, UNSUPPORTED = range(3)
GEMM, ATTENTION, ATTENTION_BACKWARD = range(3)
DTYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": np.uint16}
EPSILON = {"fp32": 2.0**-24, "fp16": 2.0**-11, "bf16": 2.0**-8}


def built(path):
    """A file of the //kernels package, from the runfiles or from bazel-bin."""
    return Path("kernels" if "TEST_SRCDIR" in os.environ else "bazel-bin/kernels", path).absolute()


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Launch = structure(
    size=c_size_t, kernel=c_char_p, threads=c_int64, pool_stream_and_workspace=c_size_t * 6
)
Plan = structure(size=c_size_t, kernel=c_char_p, workspace_bytes=c_size_t, result_bytes=c_size_t)
Matrix = structure(data=c_void_p, dtype=c_int32, row_stride=c_int64, column_stride=c_int64)
GemmArgs = structure(
    size=c_size_t,
    **dict.fromkeys("mnk", c_int64),
    **dict.fromkeys(("alpha", "beta"), c_float),
    **dict.fromkeys("abc", Matrix),
    stack_axes=c_int64,
    stack=c_void_p,
)
Tensor = structure(data=c_void_p, batch_stride=c_int64, head_stride=c_int64, row_stride=c_int64)
Array = structure(
    data=c_void_p,
    dtype=c_int32,
    **dict.fromkeys(("batch_stride", "head_stride", "row_stride", "column_stride"), c_int64),
)
AttentionArgs = structure(
    size=c_size_t,
    **dict.fromkeys(("batch", "heads", "kv_heads", "s_q", "s_kv"), c_int64),
    **dict.fromkeys(("head_size", "v_head_size"), c_int64),
    dtype=c_int32,
    scale=c_float,
    **dict.fromkeys(("q", "k", "v", "out"), Tensor),
    lse=c_void_p,
    **dict.fromkeys(("causal", "align"), c_int32),
    **dict.fromkeys(("window_left", "window_right"), c_int64),
    **dict.fromkeys(("key_range", "sabi"), Array),
    sabi_width=c_int64,
    **dict.fromkeys(("block_q", "block_kv"), c_int32),
    bias=Array,
    softcap=c_double,
    page_table=Array,
    **dict.fromkeys(("page_size", "pages"), c_int64),
    **dict.fromkeys(("mask_index", "block_masks"), Array),
    masks=c_int64,
)
UINT16 = 6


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
    return GemmArgs(sizeof(GemmArgs), *c.shape, a.shape[1], alpha, beta, *matrices)


def attention_args(q, k, v, out, lse=None, sabi=None, block=(128, 128), scale=None, causal=0):
    """`causal` is 1 from the top left, and 2 from the bottom right."""
    batch, heads, s_q, head_size = q.shape
    args = AttentionArgs(
        *(sizeof(AttentionArgs), batch, heads, k.shape[1], s_q, k.shape[2], head_size, 0),
        *(dtype_code(q), head_size**-0.5 if scale is None else scale),
        *(Tensor(x.ctypes.data, *strides(x)[:3]) for x in (q, k, v, out)),
        *(None if lse is None else lse.ctypes.data, causal > 0, causal == 2),
    )
    if sabi is not None:
        args.sabi = Array(sabi.ctypes.data, UINT16, *strides(sabi))
        args.sabi_width, args.block_q, args.block_kv = sabi.shape[3], *block
    return args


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
        return self.c.kw_run(*call_of(args, kernel, threads))

    def choose(self, args, threads=1):
        plan = Plan(sizeof(Plan))
        assert self.c.kw_plan_run(*call_of(args, None, threads), byref(plan)) == OK
        return plan.kernel.decode()


def call_of(args, kernel, threads):
    launch = Launch(sizeof(Launch), kernel and kernel.encode(), threads)
    return GEMM if isinstance(args, GemmArgs) else ATTENTION, byref(args), byref(launch)
