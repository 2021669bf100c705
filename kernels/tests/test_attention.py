import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from . import abi

LIBRARY = abi.Library(abi.built("libkernelworks.so"))
PADDING = 0xFFFF


def index_list(mask):
    columns = np.where(mask, np.arange(mask.shape[-1]), PADDING)
    return np.sort(columns, axis=-1).astype(np.uint16)


def attend(q, k, v, kernel=None, threads=1, **options):
    out, lse = np.empty_like(q), np.full(q.shape[:3], np.nan, np.float32)
    out.view(np.uint16)[...] = PADDING
    status = LIBRARY.run(abi.attention_args(q, k, v, out, lse, **options), kernel, threads)
    if "instruction set" in LIBRARY.error and status == abi.UNSUPPORTED:
        pytest.skip(LIBRARY.error)
    assert status == abi.OK, LIBRARY.error
    return abi.decode(out), lse


def reference(q, k, v, mask, block, causal, scale):
    q, k, v = map(abi.decode, (q, k, v))
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    s_q, s_kv = q.shape[2], k.shape[2]
    kept = np.tri(s_q, s_kv, [s_kv, 0, s_kv - s_q][causal], dtype=bool)
    if mask is not None:
        kept = kept & mask.repeat(block[0], 2).repeat(block[1], 3)[:, :, :s_q, :s_kv]
    scores = np.where(kept, scale * q @ k.swapaxes(2, 3), -np.inf)
    lse = np.logaddexp.reduce(scores, axis=-1, initial=-np.inf)
    return np.exp(scores - np.where(np.isinf(lse), 0, lse)[..., None]) @ v, lse


BLOCK_SIDES = st.sampled_from([32, 33, 64, 100, 128, 256, 512, 1024])


@pytest.mark.parametrize("kernel", [*LIBRARY.kernels(abi.ATTENTION), None])
@settings(max_examples=40)
@given(
    heads=st.tuples(st.integers(1, 2), st.integers(1, 2), st.integers(1, 3)),
    lengths=st.tuples(st.integers(1, 300), st.integers(0, 300)),
    head_size=st.sampled_from([1, 5, 16, 64, 80, 128, 256]),
    dtype=st.sampled_from(list(abi.DTYPES)),
    block=st.tuples(BLOCK_SIDES, BLOCK_SIDES),
    density=st.sampled_from([None, 0.0, 0.3, 0.7, 1.0]),
    causal=st.integers(0, 2),
    logit_size=st.sampled_from([1, 1, 40, -1000]),
    sequence_first=st.booleans(),
    threads=st.integers(1, 3),
)
@example((1, 1, 2), (1100, 1300), 8, "fp32", (1024, 512), 0.7, 2, 1, False, 2)
def test_agrees_with_numpy(
    kernel,
    heads,
    lengths,
    head_size,
    dtype,
    block,
    density,
    causal,
    logit_size,
    sequence_first,
    threads,
):
    (batch, kv_heads, group), (s_q, s_kv) = heads, lengths
    random = np.random.default_rng([*heads, *lengths])
    if kernel and "decode" in kernel:
        s_q = 1 + s_q % 4
    if kernel and "bf16" in kernel:
        dtype = "bf16"

    def tensor(count, length):
        values = abi.encode(random.standard_normal((batch, length, count, head_size)), dtype)
        return values.swapaxes(1, 2) if sequence_first else values.swapaxes(1, 2).copy()

    q, k, v = tensor(kv_heads * group, s_q), tensor(kv_heads, s_kv), tensor(kv_heads, s_kv)
    grid = (batch, kv_heads * group, -(-s_q // block[0]), -(-s_kv // block[1]))
    mask = None if density is None else random.random(grid) < density
    sabi = None if mask is None else index_list(mask)
    scale = np.float32(logit_size * head_size**-0.5)

    out, lse = attend(q, k, v, kernel, threads, sabi=sabi, block=block, causal=causal, scale=scale)
    expected_out, expected_lse = reference(q, k, v, mask, block, causal, scale)
    # A score's rounding error grows with its size, and passes into the weights.
    noise = 1e-5 * abs(logit_size)
    # A bf16 kernel rounds each weight, which moves the result by that share of the weighted |v|.
    sizes, _ = reference(q, k, abi.encode(abs(abi.decode(v)), dtype), mask, block, causal, scale)
    weights = abi.EPSILON["bf16"] * sizes * (dtype == "bf16")
    assert (
        abs(out - expected_out) <= 1.01 * abi.EPSILON[dtype] * abs(expected_out) + weights + noise
    ).all()
    np.testing.assert_allclose(lse, expected_lse, rtol=1e-6, atol=noise)


@pytest.mark.parametrize(
    ("causal", "sparse", "s_kv", "tile"),
    [(0, True, 50, "8x5"), (1, True, 50, "4x9"), (1, False, 50, "4x9"), (1, True, 51, "8x5")],
)
def test_a_selection_decides_for_its_shapes(causal, sparse, s_kv, tile):
    q, k = np.zeros((1, 2, 40, 8), np.float32), np.zeros((1, 2, s_kv, 8), np.float32)
    sabi = index_list(np.ones((1, 2, 2, 2), bool)) if sparse else None
    args = abi.attention_args(q, k, k, q.copy(), sabi=sabi, block=(32, 32), causal=causal)
    assert tile in abi.Library(abi.built("tests/libtuned.so")).choose(args)


def test_known_answers():
    ones = np.ones((1, 1, 512, 128), np.float32)
    out, lse = attend(ones, ones, ones)
    np.testing.assert_allclose(out, 1, rtol=1e-6)
    np.testing.assert_allclose(lse, 17.5520, atol=5e-5)

    sabi = index_list(np.array([[[[1, 0, 1, 0], [0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 1]]]], bool))
    out, lse = attend(0 * ones, ones, ones, sabi=sabi)
    np.testing.assert_allclose(np.exp(lse[0, 0, ::128]), [256, 0, 512, 128], rtol=1e-6)
    assert (out[0, 0, 128:256] == 0).all()
    assert (lse[0, 0, 128:256] == -np.inf).all()


def test_a_struct_from_before_pages_is_read_no_further():
    q, out = np.ones((2, 1, 1, 32, 4), np.float32)
    args = abi.attention_args(q, q, q, out)
    args.size, args.page_table.data = abi.AttentionArgs.page_table.offset, 64
    out[:] = 0
    assert LIBRARY.run(args) == abi.OK, LIBRARY.error
    np.testing.assert_allclose(out, 1, rtol=1e-6)


def test_nan_reaches_only_the_queries_that_see_it():
    q, k, v = np.ones((3, 1, 1, 64, 8), np.float32)
    k[0, 0, 40, 3] = np.nan
    out, lse = attend(q, k, v, sabi=index_list(np.tri(2, dtype=bool)[None, None]), block=(32, 32))
    assert np.isfinite(out[0, 0, :32]).all()
    assert np.isnan(out[0, 0, 32:]).all()
    assert np.isnan(lse[0, 0, 32:]).all()


def test_more_heads_than_are_packed_at_once():
    q, k, v = np.random.default_rng(0).standard_normal((3, 2, 5, 700, 128), np.float32)
    out, _ = attend(q[:, :, :9].copy(), k, v)
    expected, _ = reference(q[:, :, :9], k, v, None, None, 0, 128**-0.5)
    np.testing.assert_allclose(out, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([2, 1, PADDING], "sabi[0, 1, 2, 1]: block 1 is not in ascending order"),
        ([1, 1, 2], "sabi[0, 1, 2, 1]: block 1 is repeated"),
        ([0, 1, 3], "sabi[0, 1, 2, 2]: block 3 is past the last block, 2"),
        ([0, PADDING, 2], "sabi[0, 1, 2, 2]: block 2 follows the padding"),
    ],
)
def test_a_bad_index_list_is_located(row, message):
    q, out = np.ones((2, 1, 2, 96, 4), np.float32)
    sabi = index_list(np.ones((1, 2, 3, 3), bool))
    sabi[0, 1, 2] = row
    args = abi.attention_args(q, q, q, out, sabi=sabi, block=(32, 32))
    assert (LIBRARY.run(args), LIBRARY.error) == (abi.INVALID_ARGUMENT, message)


@pytest.mark.parametrize(
    ("field", "value", "name"),
    [
        ("head_size", 513, "head_size"),
        ("kv_heads", 3, "kv_heads"),
        ("s_kv", -1, "s_kv"),
        ("s_kv", 1 << 22, "sabi"),
        ("block_q", 16, "block_shape"),
        ("scale", np.nan, "scale"),
        ("align", 2, "align"),
        ("k", abi.Tensor(None, 0, 0, 0), "k"),
        ("v", abi.Tensor(64, 0, 0, 1 << 62), "v"),
        ("out", abi.Tensor(64, 0, 0, 4), "out"),
    ],
)
def test_bad_arguments_are_named(field, value, name):
    q, out = np.ones((2, 1, 2, 32, 4), np.float32)
    args = abi.attention_args(q, q, q, out, sabi=np.zeros((1, 2, 1, 1), np.uint16), block=(32, 32))
    setattr(args, field, value)
    assert LIBRARY.run(args) == abi.INVALID_ARGUMENT
    assert LIBRARY.error.startswith(f"{name}: ")
