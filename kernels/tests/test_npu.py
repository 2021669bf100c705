import ctypes
import itertools
import json
import re
import subprocess
from ctypes import byref, c_char_p, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from . import abi

Args = abi.structure(
    **dict.fromkeys("mnk", c_int64),
    **dict.fromkeys("abc", c_void_p),
    groups=c_int64,
    **dict.fromkeys(("group_list", "scale", "per_token_scale", "tile_order"), c_void_p),
)
Counts = abi.structure(bytes_moved=c_int64, l1_to_l0_bytes=c_int64, tiles=c_int64)
INTEGERS = {"int8": np.int8, "int32": np.int32}


def load_kernels():
    for arch in ("a2", "Ascend950"):
        library = ctypes.CDLL(str(abi.built(f"libkernelworks_npu_{arch}.so")))
        library.kw_npu_kernel.restype = library.kw_npu_last_error.restype = c_char_p
        for index in map(c_size_t, itertools.count()):
            if not (name := library.kw_npu_kernel(index, None)):
                break
            yield name.decode(), (library, index)


KERNELS = dict(load_kernels())


def find(*parts):
    return next(name for name in KERNELS if all(part in name for part in parts))


def typed(values, dtype):
    return (
        np.asarray(values).astype(INTEGERS[dtype])
        if dtype in INTEGERS
        else abi.encode(values, dtype)
    )


def stored(matrix, layout):
    """The elements in memory order."""
    if layout in ("ColumnMajor", "nZ"):
        matrix = matrix.T
    if layout in ("zN", "nZ"):
        run = 32 // matrix.itemsize
        matrix = np.pad(matrix, [(0, -matrix.shape[0] % 16), (0, -matrix.shape[1] % run)])
        matrix = matrix.reshape(len(matrix), -1, run).swapaxes(0, 1)
    return matrix.ravel()


def operands(name):
    return re.findall(r"_(\w+?\d+)x([A-Za-z]+)(?=_)", re.sub(r"^.*?(?=_(fp|bf|int)\d)", "", name))


def run(name, a, b, ends=(), scales=([0], [0])):
    """`a` and `b` are lists of matrices. Returns the results, the counts and the tile order."""
    library, index = KERNELS[name]
    (_, layout_a), (_, layout_b), (out, _) = operands(name)
    m, n, k = a[0].shape[0], b[0].shape[1], sum(x.shape[1] for x in a)
    c = typed(np.full((len(a), m, n), 77), out)
    order = np.full((4096, 2), -1)
    arrays = [
        np.concatenate([stored(x, layout_a) for x in a]),
        np.concatenate([stored(x, layout_b) for x in b]),
        c,
        np.array(ends, np.int64),
        *(typed(scale, out) for scale in scales),
        order,
    ]
    pointers = [array.ctypes.data for array in arrays]
    args, counts = Args(m, n, k, *pointers[:3], len(ends), *pointers[3:]), Counts()
    if status := library.kw_npu_run(index, byref(args), byref(counts)):
        raise ValueError(status, library.kw_npu_last_error().decode())
    return abi.decode(c), counts, order[: counts.tiles].tolist()


def suit_padding(name, m, n, k):
    """Moves a shape's strides to where this variant of family 06 takes them."""
    pads_a = any(part in name for part in ("padding_ab", "a_only"))
    pads_b = any(part in name for part in ("padding_ab", "b_only"))

    def stride(size, pads):
        return size | 1 if pads else 256

    if "xColumnMajor" in name:
        return stride(m, pads_a), n, stride(k, pads_b)
    return m, stride(n, pads_b), stride(k, pads_a)


def test_every_family_is_in_the_library():
    assert len({re.sub(r"_(fp|bf|int)\d.*", "", name) for name in KERNELS}) == 10


@pytest.mark.parametrize("name", KERNELS)
@settings(max_examples=6)
@given(shape=st.tuples(st.integers(1, 300), st.integers(1, 530), st.integers(1, 600)))
def test_agrees_with_numpy(name, shape):
    m, n, k = suit_padding(name, *shape) if "_06_" in name else shape
    (dtype, _), _, (out, _) = operands(name)
    random = np.random.default_rng(shape)

    def draw(*size, dtype=dtype, spread=0.3):
        whole = dtype == "int8"
        return typed(
            random.integers(-128, 128, size) if whole else random.normal(0, spread, size), dtype
        )

    a, b = draw(m, k), draw(k, n)
    ends = [
        *sorted(random.integers(0, (m if "_02_" in name else k) + 1, 3)),
        m if "_02_" in name else k,
    ]
    if "_02_" in name:
        ends = [0, m, m] if "slice_m_fp16xColumn" in name else ends
        weights = [draw(k, n) for _ in ends]
        actual = run(name, [a], weights, ends)[0]
        parts = zip(np.split(a, ends[:-1]), weights, strict=True)
        expected = np.vstack([abi.decode(rows) @ abi.decode(weight) for rows, weight in parts])
    elif "_08_" in name:
        lefts, rights = np.split(a, ends[:-1], axis=1), np.split(b, ends[:-1])
        actual = run(name, lefts, rights, ends)[0]
        expected = np.stack(
            [abi.decode(x) @ abi.decode(y) for x, y in zip(lefts, rights, strict=True)]
        )
    elif "_12_" in name:
        scale, per_token = (abi.decode(draw(size, dtype=out, spread=0.01)) for size in (n, m))
        actual = run(name, [a], [b], scales=(scale, per_token))[0]
        expected = abi.decode(a) @ abi.decode(b) * scale * per_token[:, None]
    else:
        actual = run(name, [a], [b])[0]
        expected = x = abi.decode(a) @ abi.decode(b)
        if "_27_" in name:
            expected = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    rounding = 1.01 * abi.EPSILON.get(out, 0)
    np.testing.assert_allclose(actual.reshape(expected.shape), expected, rtol=rounding, atol=1e-5)


def test_swizzle_orders():
    def order(name, m, n):
        return run(name, [np.zeros((m, 1), np.float16)], [np.zeros((1, n), np.float16)])[2]

    zn = [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1], [3, 1], [4, 1], [3, 0], [4, 0]]
    assert order(find("_00_", "fp16", "64x128x128", "swizzle3x0"), 4 * 64 + 1, 2 * 128) == zn
    nz = [[column, row] for row, column in zn]
    assert order(find("_00_", "fp16xRow", "128x256x256", "swizzle3x1"), 2 * 128, 5 * 256) == nz


def test_gelu_is_the_tanh_form():
    x = np.float16([[-3], [-1], [0], [1], [3]])
    result = run(find("_27_", "fp16"), [x], [np.ones((1, 1), np.float16)])[0]
    # The erf form would give -0.00405 for the first.
    np.testing.assert_allclose(result.ravel(), [-0.0036374, -0.158808, 0, 0.841192, 2.99636], 1e-3)


def test_group_lists_are_running_totals():
    name, a = find("_02_", "matmul_slice_m_fp16xRow"), np.ones((5, 1), np.float16)
    weights = [np.float16([[value]]) for value in (10, 20, 30)]
    assert run(name, [a], weights, [2, 2, 5])[0].ravel().tolist() == [10, 10, 30, 30, 30]
    with pytest.raises(ValueError, match="running totals"):
        run(name, [a], weights, [2, 0, 3])


def test_groups_of_a_column_major_a_are_refused():
    """CATLASS would read the second group's last element at 2 * 3 + 2 + 2 * 5, of 15."""
    a, weights = np.ones((5, 3), np.float16), [np.ones((3, 1), np.float16)] * 2
    with pytest.raises(ValueError, match=f"{abi.UNSUPPORTED}.*unless A is RowMajor"):
        run(find("slice_m_fp16xColumn"), [a], weights, [2, 5])


@pytest.mark.parametrize("shape", [(130, 300, 270), (256, 256, 512), (7, 512, 33), (256, 77, 256)])
def test_rank_counts_the_models_bytes_and_keeps_its_variants(shape):
    flags = [f"--{name}={size}" for name, size in zip("mnk", shape, strict=True)]
    flags += ["--group_count=9", "--format=json"]

    def output(program, *more):
        return json.loads(subprocess.check_output([abi.built(program), *more, *flags]))

    space = ["--space", "kernels/ops/gemm/npu/library.yaml", "--top=100"]
    estimates = {
        row["name"]: row["bytes_moved"]
        for arch in ("a2", "Ascend950")
        for row in output("../tools/catlass/catlass", "rank", "--arch", arch, *space)
        if "slice_m_fp16xColumn" not in row["name"]
    }
    counts = {
        row["kernel"]: row["details"]["bytes_moved"]
        for row in output("gemm_bench", "--backend=npu")
        if row["status"] == "passed"
    }
    assert estimates == counts
    assert sum("_06_" in name for name in counts) == 2


def test_bisheng_command_lines():
    *compiles, link = abi.built("tests/recorded/libcatlass_kernels.so").read_text().splitlines()
    assert [re.search(r"-c \S*/(\S+)", line)[1] for line in compiles] == ["one.cpp", "manifest.cpp"]
    for line in compiles:
        assert line.startswith("-x asc -std=c++17 -fPIC -O2 ")
        for flags in (
            "--npu-arch=dav-3510 -DCATLASS_ARCH=3510",
            "-DL2_CACHE_HINT -D_GLIBCXX_USE_CXX11_ABI=1",
            "-Wno-macro-redefined -Wno-ignored-attributes -Wno-unused-value",
            "-Xhost-start -fstack-protector-strong -Xhost-end",
        ):
            assert flags in line
        assert re.findall(r"-Ikernels/tests/(\S+)", line) == [
            *("catlass/tools/library/include", "catlass/tools/library/src", "catlass/include"),
            *("catlass/examples/common", "cann/include", "cann/asc/include"),
        ]
    assert link.startswith(
        "-shared -Wno-unused-command-line-argument -Wl,-z,relro,-z,now -Wl,-z,noexecstack -s "
    )
    assert (
        "manifest.cpp.o -Lkernels/tests/cann/lib64 -lascendc_runtime -lruntime -lprofapi -lmmpa "
        "-lascend_dump -lc_sec -lerror_manager -lascendcl "
        "-ltiling_api -lnnopbase -lplatform -lm -ldl"
    ) in link
