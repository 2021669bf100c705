"""linear, pack_weight, quant_linear and grouped_matmul, on NumPy arrays."""

import copy
import math
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ...common.tests.plugin import run_python
from .. import grouped_matmul, linear, pack_weight, quant_linear
from .test_matmul import views

ERF = np.vectorize(math.erf, otypes=[float])
ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + ERF(x / 2**0.5)),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3))),
    "silu": lambda x: x / 2 * (1 + np.tanh(x / 2)),
}
SIDES = st.one_of(st.integers(0, 20), st.integers(0, 150))
X, WEIGHT, BIAS = (np.ones(shape, "float32") for shape in [(3, 5), (4, 5), 4])


@settings(max_examples=250)
@given(
    st.data(),
    st.one_of(st.tuples(SIDES), st.lists(st.integers(0, 4), max_size=3)),
    st.tuples(SIDES, SIDES),
    st.sampled_from(["float32", "float16"]),
    st.sampled_from(list(ACTIVATIONS)),
)
def test_linear_on_any_view(data, rows, shape, dtype, activation):
    x, weight = data.draw(views((*rows, shape[1]), dtype)), data.draw(views(shape, dtype))
    weight = weight / 16 if data.draw(st.booleans()) else weight
    bias = data.draw(st.none() | views(shape[:1], dtype) | views(shape[:1], "float32"))
    expected = ACTIVATIONS[activation](x.astype(float) @ weight.T + (0 if bias is None else bias))
    for given_weight in (weight, pack_weight(weight)):
        out = linear(x, given_weight, bias, activation=activation)
        assert (out.dtype, out.shape) == (dtype, expected.shape)
        np.testing.assert_allclose(
            out, expected, rtol=1e-5 if dtype == "float32" else 1e-3, atol=1e-5
        )


@settings(max_examples=120)
@given(SIDES, SIDES, SIDES, st.sampled_from(["float32", "float16"]), st.booleans(), st.booleans())
def test_quant_linear(m, n, k, out_dtype, biased, transposed):
    random = np.random.default_rng((m, n, k))
    x, weight = (random.choice(np.int8([-128, 127, 0, -77, 5]), (side, k)) for side in (m, n))
    weight = np.asfortranarray(weight) if transposed else weight
    x_scale, weight_scale = (random.random(2 * side, "float32")[::2] / 16 for side in (m, n))
    bias = random.random(n, "float32") if biased else None
    expected = x.astype(float) @ weight.T * x_scale[:, None] * weight_scale + (
        bias if biased else 0
    )
    for given_weight in (weight, pack_weight(weight)):
        out = quant_linear(x, given_weight, x_scale, weight_scale, bias, out_dtype=out_dtype)
        assert out.dtype == out_dtype
        np.testing.assert_allclose(out, expected, 1e-6 if out_dtype == "float32" else 1e-3, 1e-6)


def test_the_deepest_int8_sum_is_exact_and_a_deeper_one_refused():
    x, ones = np.full((2, 131072), -128, "int8"), np.ones(2, "float32")
    x[1] = 127
    deepest = x[:, 1:]
    expected = (deepest.astype(float) @ deepest.T).astype("float32")
    np.testing.assert_array_equal(quant_linear(deepest, pack_weight(deepest), ones, ones), expected)
    with pytest.raises(ValueError, match=r"x: k is 131072, and .* could overflow"):
        quant_linear(x, x, ones, ones)


@settings(max_examples=120)
@given(st.data(), st.lists(st.integers(0, 30), max_size=5), SIDES, SIDES)
def test_grouped_matmul(data, counts, n, k):
    dtype, index = data.draw(st.sampled_from([("float32", "int32"), ("float16", "int64")]))
    a, b = data.draw(views((sum(counts), k), dtype)), data.draw(views((len(counts), k, n), dtype))
    expected = np.einsum("mk,mkn->mn", a.astype(float), b.repeat(counts, 0)).astype(dtype)
    out = grouped_matmul(a, b, np.cumsum(counts, dtype=index))
    np.testing.assert_array_equal(out, expected, strict=True)


@pytest.mark.parametrize("m", [1, 9, 200])
def test_any_thread_count_gives_the_same_bits(m):
    random = np.random.default_rng(m)
    x, weight = (random.standard_normal((rows, 700), "float32") for rows in (m, 900))
    for each in (weight, pack_weight(weight, threads=3)):
        outs = [linear(x, each, threads=threads) for threads in (1, 2, 5)]
        np.testing.assert_allclose(outs[0], x.astype(float) @ weight.T, atol=3e-4)
        assert len({out.tobytes() for out in outs}) == 1


def test_a_packed_weight_is_small_and_is_not_copied():
    weight = np.ones((1024, 1024), "float32")
    packed = pack_weight(weight)
    tracemalloc.start()
    assert (linear(weight[0], packed) == 1024).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert packed.nbytes <= 1.05 * weight.nbytes
    assert peak < weight.nbytes / 100


@pytest.mark.parametrize("isa", ["portable", "avx2"])
def test_a_packed_weight_opens_on_a_lesser_machine(tmp_path, isa):
    weight = np.arange(-120, 120).reshape(20, 12)
    packed = [copy.deepcopy(pack_weight(weight.astype(dtype))) for dtype in ("float32", "int8")]
    (tmp_path / "packed").write_bytes(pickle.dumps(packed))
    program = f"""
import pickle, numpy as np, {__package__.removesuffix(".tests")} as ops
real, whole = pickle.load(open("packed", "rb"))
print(ops.linear(np.eye(12, dtype="f"), real).T.tolist())
print(ops.quant_linear(np.eye(12, dtype="b"), whole, np.ones(12, "f"), np.ones(20, "f")).T.tolist())
"""
    result = run_python("-c", program, cwd=tmp_path, env={"KERNELWORKS_MAX_ISA": isa})
    assert result.out.splitlines() == [str(weight.astype(float).tolist())] * 2, result.err


@pytest.mark.parametrize(("dtype", "group"), [("float32", 1), ("float16", 1), ("int8", 4)])
def test_the_stored_form_of_a_packed_weight(dtype, group):
    """Users keep these bytes. If this fails, the layout needs a new number in the stamp."""
    weight = np.arange(-50, 52).reshape(17, 6).astype(dtype)
    padded = np.pad(weight, [(0, 15), (0, -6 % group)])
    layout = padded.reshape(2, 16, -1, group).swapaxes(1, 2).ravel().view("uint8")
    stored = pack_weight(weight).tobytes()
    assert stored[-8:-2] == b"kwpk\0\2"
    assert stored.startswith((layout ^ 0x80 if dtype == "int8" else layout).tobytes())


@pytest.mark.parametrize("offset", [0, 16, 48])
@pytest.mark.parametrize(("dtype", "number"), [("float32", 0), ("float16", 1)])
def test_a_weight_in_layout_1_opens(dtype, number, offset):
    weight = np.arange(-50, 52).reshape(17, 6).astype(dtype)
    panels = np.pad(weight, [(0, 15), (0, 0)]).reshape(2, 16, 6).swapaxes(1, 2).tobytes()
    stored = (bytes(offset) + panels).ljust(33 * 10 * weight.itemsize - 8, b"\0")
    stamp = b"kwpk\0" + bytes([1, number, offset])
    packed = np.frombuffer(stored + stamp, dtype).reshape(1, 33, 10)
    np.testing.assert_array_equal(linear(np.eye(6, dtype=dtype), packed), weight.T)
    with pytest.raises(ValueError, match="what pack_weight gave"):
        linear(np.eye(6, dtype=dtype), packed[:, 1:])


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_packing_gives_the_same_bytes_every_time(dtype):
    weight = np.arange(37 * 9).reshape(37, 9).astype(dtype)
    kept = [pack_weight(weight, threads=1 + count % 3) for count in range(20)]
    assert len({packed.tobytes() for packed in kept}) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda a, b: a[:, 16:],
        lambda a, b: a[:, :-16],
        lambda a, b: a.reshape(1, 40, -1),
        lambda a, b: np.concatenate([a, b], 1),
        lambda a, b: np.concatenate([a, b], 2),
        lambda a, b: np.concatenate([a[:, :40], b[:, 40:]], 1),
    ],
)
def test_a_packed_weight_that_was_cut_joined_or_reshaped_is_refused(change):
    weights = np.random.default_rng(0).standard_normal((2, 64, 28), "float32")
    changed = change(*map(pack_weight, weights))
    with pytest.raises(ValueError, match=r"weight: .* what pack_weight gave"):
        linear(np.ones((3, changed.shape[2] - 4), "float32"), changed)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": X.astype("int8")}, TypeError, "x: expected dtype float32, float16 or bfloat16"),
        ({"weight": WEIGHT.astype("float16")}, TypeError, "weight: expected dtype float32 like x"),
        ({"weight": WEIGHT.T}, ValueError, "weight: .* k is 5 in x"),
        ({"weight": pack_weight(WEIGHT[:, 1:])}, ValueError, "weight: .* k is 5 in x"),
        ({"weight": pack_weight(WEIGHT) * 2}, ValueError, "weight: .* what pack_weight gave"),
        ({"weight": pack_weight(WEIGHT)[:, ::-1]}, ValueError, "weight: .* what pack_weight gave"),
        ({"weight": WEIGHT[None]}, ValueError, r"weight: expected shape \(n, k\), or packed"),
        ({"bias": BIAS[1:]}, ValueError, "bias: .* n is 4 in weight"),
        ({"bias": BIAS.astype("float16")}, TypeError, "bias: expected dtype float32 like x, not"),
        ({"activation": "tanh"}, ValueError, "activation: expected 'relu', 'gelu', 'gelu_tanh' or"),
    ],
)
def test_linear_names_the_argument(changes, error, message):
    with pytest.raises(error, match=f"^linear: {message}"):
        linear(**{"x": X, "weight": WEIGHT, "bias": BIAS} | changes)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": X}, TypeError, "x: expected dtype int8"),
        ({"weight": pack_weight(WEIGHT)}, TypeError, "weight: expected dtype int8 like x"),
        ({"x_scale": BIAS}, ValueError, "x_scale: .* m is 3 in x"),
        ({"weight_scale": BIAS.astype(float)}, TypeError, "weight_scale: expected dtype float32"),
        ({"out_dtype": "int32"}, ValueError, "out_dtype: expected 'float32', 'float16' or"),
    ],
)
def test_quant_linear_names_the_argument(changes, error, message):
    good = {"x": X.astype("int8"), "weight": WEIGHT.astype("int8")}
    with pytest.raises(error, match=f"^quant_linear: {message}"):
        quant_linear(**good | {"x_scale": BIAS[:3], "weight_scale": BIAS} | changes)


@pytest.mark.parametrize("ends", [[2, 1], [-1, 3], [1, 4], [1, 2], [3], [2**40, 3]])
def test_a_bad_group_list(ends):
    with pytest.raises(ValueError, match=r"^grouped_matmul: group_ends"):
        grouped_matmul(X, np.ones((2, 5, 4), "float32"), np.array(ends))
