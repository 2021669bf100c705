import ctypes
import os

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from . import abi

LIBRARY = abi.Library(abi.built("libkernelworks.so"))
# Its cache tiles are tiny, so small matrices reach every blocking loop.
TUNED = abi.Library(abi.built("tests/libtuned.so"))

SIZES = st.sampled_from([0, 1, 2, 3, 7, 16, 17, 31, 48, 64, 97, 131, 257]) | st.integers(1, 80)
DTYPES = st.sampled_from(list(abi.DTYPES))
LAYOUTS = st.sampled_from(["row", "column", "padded row", "padded column", "stepped", "reversed"])
OPERANDS = st.tuples(DTYPES, LAYOUTS)
PLAIN = ("fp32", "row")


def matrix(random, rows, columns, dtype="fp32", layout="row"):
    """A view, and the array that holds it."""
    if "column" in layout:
        view, whole = matrix(random, columns, rows, dtype, layout.replace("column", "row"))
        return view.T, whole
    width = {"padded row": columns + 5, "stepped": 2 * columns}.get(layout, columns)
    whole = abi.encode(random.standard_normal((rows, width)), dtype)
    views = {"stepped": whole[:, ::2], "reversed": whole[::-1, ::-1]}
    return views.get(layout, whole[:, :columns]), whole


def must_take(kernel, a, b, c):
    """What docs/kernels.md promises of each family."""
    (m, k), n = a.shape, b.shape[1]
    (a_rows, a_columns), (b_rows, b_columns), (c_rows, c_columns) = (
        [stride == 1 for stride in reversed(abi.strides(x))] for x in (a, b, c)
    )
    family = kernel.split("_")[2]
    return family in ("packed", "tiny") or (
        min(m, n, k) > 0
        and {
            "stream": a_columns if n < m else b_rows,
            "dot": a_rows if n < m else b_columns,
            "fused": a.dtype == b.dtype == np.uint16 and (c_rows or c_columns),
        }[family]
    )


def check(library, kernel, shape, operands=(PLAIN,) * 3, alpha=1.0, beta=0.0, threads=1):
    """Returns False if the kernel refuses, as it is documented to."""
    m, n, k = shape
    random = np.random.default_rng(shape)
    (a, _), (b, _), (c, whole) = (
        matrix(random, *size, *operand)
        for size, operand in zip([(m, k), (k, n), (m, n)], operands, strict=True)
    )
    expected = alpha * abi.decode(a) @ abi.decode(b) + beta * abi.decode(c)
    before, original = whole.copy(), c.copy()
    if beta == 0:
        c[...] = abi.encode(np.nan, operands[2][0])
    status = library.run(abi.gemm_args(a, b, c, alpha, beta), kernel, threads)
    if status == abi.UNSUPPORTED and "instruction set" in library.error:
        pytest.skip(library.error)
    if status == abi.UNSUPPORTED and kernel and not must_take(kernel, a, b, c):
        return False
    assert status == abi.OK, library.error
    rounding = 1.01 * abi.EPSILON[operands[2][0]]
    np.testing.assert_allclose(abi.decode(c), expected, rtol=rounding, atol=2e-6 * (k + 4))
    c[...] = original
    np.testing.assert_array_equal(whole, before, "written outside C")
    return True


@pytest.mark.parametrize(
    ("library", "kernel"),
    [(library, name) for library in (LIBRARY, TUNED) for name in library.kernels(abi.GEMM)]
    + [(LIBRARY, None)],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_agrees_with_numpy(library, kernel):
    @settings(max_examples=60)
    @given(
        st.tuples(SIZES, SIZES, SIZES),
        st.tuples(OPERANDS, OPERANDS, OPERANDS),
        st.sampled_from([1.0, -0.5, 0.0]),
        st.sampled_from([0.0, 1.0, 0.25]),
        st.integers(1, 5),
    )
    @example((67, 521, 1031), (PLAIN, PLAIN, PLAIN), 1.0, 0.25, 3)
    @example((67, 521, 1031), (("bf16", "row"), ("bf16", "column"), ("bf16", "row")), 1.0, 1.0, 2)
    def agrees(shape, operands, alpha, beta, threads):
        check(library, kernel, shape, operands, alpha, beta, threads)

    agrees()


@pytest.mark.parametrize(
    ("shape", "b", "c"),
    [
        ((2100, 70, 40), PLAIN, PLAIN),
        ((2060, 1030, 4200), PLAIN, PLAIN),
        ((1100, 1100, 8), PLAIN, ("fp16", "row")),
        ((16, 4300, 37), ("bf16", "row"), PLAIN),
        ((1, 12400, 19), PLAIN, PLAIN),
        ((3, 50, 4111), ("fp16", "column"), PLAIN),
        ((4300, 2, 37), PLAIN, PLAIN),
    ],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_shapes_beyond_one_cache_tile(shape, b, c, threads):
    assert check(LIBRARY, None, shape, (PLAIN, b, c), beta=1.0, threads=threads)


@pytest.mark.parametrize("kernel", [k for k in LIBRARY.kernels(abi.GEMM) if "packed" in k])
@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
@pytest.mark.filterwarnings("ignore:.*encountered in cast")
def test_16_bit_values_convert_exactly(kernel, dtype):
    def copied(values, to):
        out = np.empty((1, values.size), abi.DTYPES[to])
        args = abi.gemm_args(np.ones((1, 1), np.float32), values[None], out)
        if LIBRARY.run(args, kernel) == abi.UNSUPPORTED:
            pytest.skip(LIBRARY.error)
        return abi.decode(out[0])

    every = np.arange(1 << 16, dtype=np.uint16).view(abi.DTYPES[dtype])
    np.testing.assert_array_equal(copied(every, "fp32"), abi.decode(every))
    finite = np.unique(abi.decode(every)[np.isfinite(abi.decode(every))])
    ties = ((finite[1:] + finite[:-1]) / 2).astype(np.float32)
    values = np.concatenate([ties, np.nextafter(ties, 0), np.float32([65520, 3.4e38, np.nan])])
    np.testing.assert_array_equal(copied(values, dtype), abi.decode(abi.encode(values, dtype)))


@pytest.mark.parametrize(
    ("shape", "b_layout", "algorithm"),
    [
        ((512, 512, 512), "row", "packed"),
        ((1, 512, 512), "row", "stream"),
        ((8, 512, 512), "column", "dot"),
        ((512, 1, 512), "row", "dot"),
    ],
)
def test_the_default_depends_on_the_shape(shape, b_layout, algorithm):
    m, n, k = shape
    a, c = np.zeros((m, k), np.float32), np.zeros((m, n), np.float32)
    b = np.zeros((k, n), np.float32, order="C" if b_layout == "row" else "F")
    assert algorithm in LIBRARY.choose(abi.gemm_args(a, b, c))


def test_a_selection_decides_for_its_shapes():
    a, b, c = (np.zeros(size, np.float32) for size in [(40, 60), (60, 50), (40, 50)])
    assert len(TUNED.kernels(abi.GEMM)) == 3
    assert "stream" in TUNED.choose(abi.gemm_args(a, b, c), threads=1)
    assert "packed" in TUNED.choose(abi.gemm_args(a, b, c), threads=3)
    assert "dot" in TUNED.choose(abi.gemm_args(a, np.asfortranarray(b), c))
    assert "packed" in TUNED.choose(abi.gemm_args(a[:39], b, c[:39]))
    assert "packed" in TUNED.choose(abi.gemm_args(a.astype(np.float16), b, c))


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("m", -1, "m: must not be negative"),
        ("k", 2**62, "k: 4611686018427387904 is too large"),
        ("n", 2**55, "b: its sizes overflow"),
        ("a.data", None, "a: the pointer is null"),
        ("b.data", 2, "b: the pointer is not aligned"),
        ("c.dtype", 31, "c: unknown dtype 31"),
        ("a.row_stride", 2**62, "a: its strides overflow"),
        ("b.row_stride", -(2**63), "b: its strides overflow"),
        ("b.column_stride", 2**55, "b: its strides overflow"),
        ("c.row_stride", 3, "c: its strides make elements overlap"),
        ("c.column_stride", 0, "c: its strides make elements overlap"),
    ],
)
def test_bad_arguments_are_errors_and_change_nothing(field, value, message):
    a, b, c = np.ones((3, 4, 4), np.float32)
    args = abi.gemm_args(a, b, c)
    owner, _, name = field.rpartition(".")
    setattr(getattr(args, owner) if owner else args, name, value)
    assert LIBRARY.run(args) == abi.INVALID_ARGUMENT
    assert LIBRARY.error.startswith(message)
    assert (c == 1).all()


def test_bad_calls_are_errors():
    a, b, c = np.ones((3, 4, 4), np.float32)
    assert LIBRARY.c.kw_run(abi.GEMM, None, None) == abi.INVALID_ARGUMENT
    assert LIBRARY.run(abi.gemm_args(a, b, a)) == abi.INVALID_ARGUMENT
    assert LIBRARY.run(abi.gemm_args(a, b, c), threads=-1) == abi.INVALID_ARGUMENT
    assert LIBRARY.run(abi.gemm_args(a, b, c), "absent") == abi.INVALID_ARGUMENT
    assert "'absent'" in LIBRARY.error


def test_threads_work_after_a_fork():
    assert check(LIBRARY, None, (300, 300, 300), threads=2)
    if (child := os.fork()) == 0:
        a, c = np.ones((300, 300), np.float32), np.zeros((300, 300), np.float32)
        LIBRARY.run(abi.gemm_args(a, a, c), threads=2)
        os._exit(0 if (c == 300).all() and len(os.listdir("/proc/self/task")) == 2 else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_operations_are_found_by_name():
    extended, number = abi.Library(abi.built("tests/libwith_softmax.so")), ctypes.c_int32()
    assert LIBRARY.c.kw_find_operation(b"attention", ctypes.byref(number)) == abi.OK
    assert number.value == abi.ATTENTION
    assert LIBRARY.c.kw_find_operation(b"softmax", ctypes.byref(number)) == abi.UNSUPPORTED
    assert extended.c.kw_find_operation(b"softmax", ctypes.byref(number)) == abi.OK
    assert extended.kernels(number.value) == [f"cpu_softmax_portable_rows{n}" for n in (4, 16)]
