import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .. import block_sparse_attention, index_list_from_mask

Q = np.ones((1, 2, 64, 8), "float32")
SABI = index_list_from_mask(np.ones((1, 2, 2, 2), bool))


def reference(q, k, v, allowed, scale):
    k, v = (np.repeat(x.astype(float), q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    weights = np.where(allowed, np.exp(q @ k.swapaxes(2, 3) * scale), 0)
    total = weights.sum(-1)
    with np.errstate(divide="ignore"):
        return weights @ v / np.where(total, total, 1)[..., None], np.log(total)


@settings(max_examples=60)
@given(
    lengths=st.tuples(st.integers(0, 150), st.integers(0, 150)),
    block=st.tuples(st.sampled_from([32, 48, 128]), st.sampled_from([32, 64])),
    kv_heads=st.sampled_from([1, 2, 4]),
    align=st.sampled_from([None, "top_left", "bottom_right"]),
    scale=st.sampled_from([None, 0.1]),
    dtype=st.sampled_from(["float32", "float16"]),
    sparse=st.booleans(),
)
def test_agrees_with_a_masked_softmax(lengths, block, kv_heads, align, scale, dtype, sparse):
    (s_q, s_kv), random = lengths, np.random.default_rng(lengths)
    q = random.standard_normal((2, s_q, 4, 24)).astype(dtype).swapaxes(1, 2)
    k, v = random.standard_normal((2, 2, kv_heads, s_kv, 24)).astype(dtype)[:, :, :, ::-1]
    mask = random.random((2, 4, -(-s_q // block[0]), -(-s_kv // block[1]))) < (0.6 if sparse else 1)
    allowed = mask.repeat(block[0], 2).repeat(block[1], 3)[:, :, :s_q, :s_kv]
    if align:
        allowed = allowed & np.tri(s_q, s_kv, 0 if align == "top_left" else s_kv - s_q, bool)
    inputs = (q, k, v, index_list_from_mask(mask) if sparse else None)
    options = {
        "block_shape": block,
        "scale": scale,
        "causal": bool(align),
        "causal_align": align or "top_left",
    }

    out, lse = block_sparse_attention(*inputs, **options, return_lse=True)

    expected_out, expected_lse = reference(q, k, v, allowed, scale or 24**-0.5)
    assert (out.dtype, lse.dtype) == (dtype, "float32")
    np.testing.assert_allclose(out, expected_out, atol=1e-5 if dtype == "float32" else 2e-3)
    np.testing.assert_allclose(lse, expected_lse, atol=1e-5)
    np.testing.assert_array_equal(block_sparse_attention(*inputs, **options), out, strict=True)


def test_the_known_answer():
    ones = np.ones((1, 1, 512, 128), "float16")
    out, lse = block_sparse_attention(ones, ones, ones, return_lse=np.True_)
    assert (out == 1).all()
    np.testing.assert_allclose(lse, 17.5520, atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"q": Q[0]}, ValueError, r"q: expected shape \(batch, heads, s_q, head_size\), not \(2,"),
        ({"v": Q[:, :, :9]}, ValueError, "v: .*: s_kv is 64 in k"),
        ({"k": Q[..., ::-1]}, ValueError, "k: its last axis must be contiguous"),
        ({"k": Q[:, :0], "v": Q[:, :0]}, ValueError, "k: its 0 heads do not divide the 2 of q"),
        (dict.fromkeys("kv", Q[:, [0, 0, 0]]), ValueError, "k: its 3 heads do not divide"),
        (dict.fromkeys("qkv", Q[..., :0]), ValueError, "q: head_size must be from 1 to 256"),
        ({"sabi": SABI > 0}, TypeError, "sabi: expected dtype uint16, not bool"),
        ({"sabi": SABI[:, :1]}, ValueError, "sabi: .*: heads is 2 in q"),
        ({"block_shape": (32, 64)}, ValueError, r"sabi: expected shape \(1, 2, 2, 1\) for a block"),
        ({"sabi": SABI[..., ::-1]}, ValueError, "sabi: it must be contiguous"),
        (
            {"sabi": SABI[..., ::-1].copy()},
            ValueError,
            r"sabi\[0, 0, 0, 1\]: block 0 is not in asc",
        ),
        ({"block_shape": 0}, ValueError, "block_shape: each side must be from 32 to 1024"),
        ({"block_shape": (32, 2**32 + 32)}, ValueError, "block_shape: each side"),
        ({"block_shape": [32]}, ValueError, "block_shape: expected 2 integers, not 1"),
        ({"block_shape": "32"}, TypeError, "block_shape: expected a sequence of integers"),
        ({"scale": "1"}, TypeError, "scale: expected a float, not str"),
        ({"scale": float("nan")}, ValueError, "scale: must be finite"),
        ({"causal": "bottom_right"}, TypeError, "causal: expected True or False, not str"),
        ({"causal_align": "lower"}, ValueError, "causal_align: expected 'top_left' or"),
        ({"causal_align": "bottom_right"}, ValueError, "causal_align: .* without causal=True"),
    ],
)
def test_errors_name_the_argument(changes, error, message):
    with pytest.raises(error, match=f"^block_sparse_attention: {message}"):
        block_sparse_attention(
            **{"q": Q, "k": Q, "v": Q, "sabi": SABI, "block_shape": 32} | changes
        )
