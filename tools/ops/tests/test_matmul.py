import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from .. import matmul

SQUARE = np.ones((4, 4), "float32")


@st.composite
def views(draw, shape, dtype):
    """Small integers, so that products are exact, in any memory order and with any steps."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 2, -1, 0])) for _ in shape]
    sizes = [size * abs(step) if step else 1 for size, step in zip(shape, steps, strict=True)]
    random = np.random.default_rng(draw(st.integers(0, 99)))
    stored = random.integers(-4, 5, [sizes[axis] for axis in order]).astype(dtype)
    view = stored.transpose(np.argsort(order))[tuple(slice(None, None, s or 1) for s in steps)]
    return np.broadcast_to(view, shape)


@settings(max_examples=400)
@given(st.data(), st.sampled_from(["float32", "float16"]), st.integers(0, 1))
def test_agrees_with_numpy_on_any_read_only_view(data, dtype, least):
    signature = np.matmul.signature
    shapes = mutually_broadcastable_shapes(
        signature=signature, min_side=least, max_side=5, max_dims=3
    )
    a, b = (data.draw(views(shape, dtype)) for shape in data.draw(shapes).input_shapes)
    np.testing.assert_array_equal(matmul(a, b), np.asarray(a @ b), strict=True)


@pytest.mark.parametrize("shape", [(3, 5, 1, 7), (3, 5, 2, 7), (3, 1, 2, 7)])
@pytest.mark.parametrize("cut", [np.s_[:], np.s_[::-1], np.s_[:, ::2], np.s_[:, :, :1]])
def test_a_stack_times_one_matrix(shape, cut):
    a = np.arange(np.prod(shape), dtype="float32").reshape(shape)[cut]
    b = np.arange(28, dtype="float32").reshape(7, 4)
    np.testing.assert_array_equal(matmul(a, b), a @ b, strict=True)


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_a_large_product(threads):
    random = np.random.default_rng(0)
    a, b = (
        random.standard_normal((301, 517), "float32"),
        random.standard_normal((517, 263), "float32"),
    )
    np.testing.assert_allclose(matmul(a, b, threads=threads), a.astype(float) @ b, atol=2e-4)


def test_unaligned_elements_are_copied():
    shifted, spaced = np.zeros(17, "u1")[1:].view("f4"), np.zeros(4, "f4,u1")["f0"]
    shifted[:], spaced[:] = [1, 2, 3, 4], [5, 6, 7, 8]
    assert matmul(shifted, spaced) == 70


def test_no_input_is_copied():
    a, b = np.ones((2000, 1000), "float32")[::-2].T, np.ones(1000, "float32")
    tracemalloc.start()
    result = matmul(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == 1000).all()
    assert result.nbytes <= peak < a.nbytes / 100


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"a": [[1.0]]}, TypeError, "a: expected a NumPy array or a PyTorch tensor, not list"),
        ({"b": None}, TypeError, "b: expected a NumPy array like a, not NoneType"),
        (
            {"a": np.ones((4, 4))},
            TypeError,
            "a: expected dtype float32, float16 or bfloat16, not float64",
        ),
        (
            {"b": SQUARE.astype("float16")},
            TypeError,
            "b: expected dtype float32 like a, not float16",
        ),
        *(
            ({"a": np.zeros((4, 4), dtype)}, TypeError, "a: dtype .* is not supported")
            for dtype in ("O", "c8", "g", "V2", "V0", "U1", "T", "M8[s]", "f2,f2")
        ),
        ({"b": SQUARE.astype(">f4")}, ValueError, "b: its byte order"),
        ({"b": np.ma.array(SQUARE, mask=True)}, TypeError, "b: its mask would be ignored"),
        ({"a": np.ones((), "f4")}, ValueError, r"a: expected shape \(..., m\?, k\), not \(\)"),
        ({"b": SQUARE[:3]}, ValueError, r"b: expected shape .*, not \(3, 4\): k is 4 in a"),
        ({"a": np.ones((1,) * 13, "f4")}, ValueError, "a: it has 13 axes, and the limit is 12"),
        (
            {"a": np.ones((2, 4, 4), "f4"), "b": np.ones((3, 4, 4), "f4")},
            ValueError,
            r"b: its leading axes \(3,\) do not broadcast with \(2,\)",
        ),
        ({"threads": 1.5}, TypeError, "threads: expected an integer, not float"),
        ({"threads": -1}, ValueError, "threads: must be from 0"),
        ({"threads": 2**32 + 1}, ValueError, "threads: must be from 0"),
        ({"threads": 2**70}, ValueError, "threads: it does not fit"),
        ({"kernel_name": 3}, TypeError, "kernel_name: expected a string, not int"),
        ({"kernel_name": "fast"}, ValueError, "kernel_name: this library has none named 'fast'"),
        ({"kernel_name": "a\0"}, ValueError, "kernel_name: it holds a null character"),
    ],
)
def test_errors_name_the_argument(changes, error, message):
    with pytest.raises(error, match=f"^matmul: {message}"):
        matmul(**{"a": SQUARE, "b": SQUARE} | changes)


def test_a_result_that_cannot_be_allocated():
    column = np.broadcast_to(np.float32(1), (2**28, 1))
    with pytest.raises(MemoryError):
        matmul(column, column.T)
