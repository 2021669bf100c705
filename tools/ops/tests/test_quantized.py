"""Weights of 4 and 8 bits, on NumPy arrays."""

import hashlib
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ...common.tests.plugin import run_python
from .. import dequantize_weight, linear, pack_quantized, pack_weight, quantize_weight
from .quantized_cases import WEIGHT, X, rounding_bound
from .test_linear import ACTIVATIONS, SIDES


@settings(max_examples=150)
@given(
    st.tuples(SIDES, SIDES, SIDES),
    st.sampled_from([4, 8]),
    st.sampled_from([32, 64, 128, 1000]),
    st.sampled_from(["float32", "float16"]),
    st.sampled_from(list(ACTIVATIONS)),
)
def test_a_product_is_within_the_rounding_of_x(shape, bits, group_size, dtype, activation):
    (m, n, k), random = shape, np.random.default_rng(shape)
    x, weight, bias = (random.standard_normal(s).astype(dtype) for s in ((m, k), (k, n), n))
    packed = quantize_weight(weight.T, bits=bits, group_size=group_size)
    values = dequantize_weight(packed)
    assert (abs(values - weight.T) <= abs(weight).max(initial=0) * 3 / 2**bits).all()
    out = linear(x, pickle.loads(pickle.dumps(packed)), bias, activation=activation)
    expected = ACTIVATIONS[activation](x.astype(float) @ values.T + bias)
    assert (out.dtype, out.shape) == (dtype, (m, n))
    allowed = 1.2 * rounding_bound(x, values) + 2 * np.finfo(dtype).eps * abs(expected) + 1e-5
    assert (abs(out - expected) <= allowed).all()


@pytest.mark.parametrize("bits", [4, 8])
def test_threads_and_other_rows_change_no_bit_and_a_nan_stays_in_its_row(bits):
    x, packed = np.tile(X, (9, 1)), quantize_weight(np.tile(WEIGHT, (9, 1)), bits=bits)
    expected = linear(x, packed, activation="relu", threads=1)
    assert np.array_equal(linear(x[:1], packed, activation="relu"), expected[:1])
    x[3, 40], x[5, 500], expected[[3, 5]] = np.nan, np.inf, np.nan
    for threads in (1, 2, 7):
        np.testing.assert_array_equal(
            linear(x, packed, activation="relu", threads=threads), expected
        )


def stored_form():
    weight = (np.arange(21 * 75, dtype="float32") * 37 % 101 - 50).reshape(21, 75)
    codes, scales = (weight % 16).astype("uint8"), weight[:, :2] / 3
    forms = [quantize_weight(weight, bits=bits) for bits in (4, 8)]
    forms.append(pack_quantized(codes, scales, weight[:, 2:4], bits=4, group_size=64))
    return hashlib.sha256(b"".join(map(bytes, forms))).hexdigest()[:16]


def test_version_1_has_the_same_bytes_on_every_machine():
    program = f"from {__name__} import stored_form; print(stored_form(), end='')"
    assert stored_form() == run_python("-c", program, env={"KERNELWORKS_MAX_ISA": "portable"}).out
    assert stored_form() == "ed82ef8c4d7255c7"


PACKED = quantize_weight(WEIGHT)
CODES, SCALES = np.zeros((2, 64), "int8"), np.ones((2, 2), "float32")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quantize_weight(WEIGHT, bits=3), "quantize_weight: bits: must be 4 or 8"),
        (lambda: quantize_weight(WEIGHT, group_size=48), "quantize_weight: group_size: must be a"),
        (lambda: quantize_weight(WEIGHT, group_size=0), "group_size: must be a multiple of 32"),
        (lambda: quantize_weight(WEIGHT[0]), r"weight: expected shape \(n, k\)"),
        (
            lambda: quantize_weight(np.float32([[0, 1], [np.nan, 2]])),
            r"weight\[1, 0\]: it is -?nan",
        ),
        (
            lambda: pack_quantized(CODES + 8, SCALES, bits=4, group_size=32),
            "from -8 to 7, and is 8",
        ),
        (lambda: pack_quantized(CODES, SCALES, bits=4, group_size=64), "each of the 1 groups"),
        (lambda: pack_quantized(CODES, SCALES * np.inf, bits=8, group_size=32), "scales.0, 0"),
        (
            lambda: linear(X[:, :500], PACKED),
            "quantised from 70 x 512, and this call needs 70 x 500",
        ),
        (lambda: linear(X, PACKED[:, :50]), "quantised from 70 x 512"),
        (lambda: linear(X, PACKED[:, :, :200].copy()), "it was cut short"),
        (lambda: linear(X, pack_weight(np.zeros((3, 512), "int8"))), "does not start as"),
        (lambda: dequantize_weight(WEIGHT), "dequantize_weight: weight: expected what"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
