import numpy as np
import pytest

from .. import block_sparse_attention, block_sparse_attention_backward, index_list_from_mask
from .attention_cases import draw, exact, in_pages, with_unseen_keys_spoilt

Q = np.ones((1, 2, 64, 8), "float32")
SABI = index_list_from_mask(np.ones((1, 2, 2, 2), bool))
MASKS, NUMBERS = np.ones((1, 32, 32), bool), np.zeros((1, 1, 2, 2), "int32")
MASKED = {"mask_index": NUMBERS, "block_masks": MASKS}


@pytest.mark.parametrize("seed", range(400))
def test_every_keyword_forward_and_backward(seed):
    problem, dtype = draw(seed), "float32" if seed % 4 else "float16"
    tensors = problem.q, *with_unseen_keys_spoilt(problem), problem.d_out
    *inputs, d_out = (problem.laid_out(tensor.astype(dtype)) for tensor in tensors)

    def run(threads):
        keywords = problem.keywords | {"threads": threads}
        out, lse = block_sparse_attention(*inputs, **keywords, return_lse=True)
        gradients = block_sparse_attention_backward(
            *inputs, out, lse, d_out, problem.d_lse, **keywords
        )
        return problem.laid_out(out), lse, *map(problem.laid_out, gradients)

    found = run(1)
    assert [each.dtype for each in found] == [dtype, "float32", dtype, dtype, dtype]
    for ours, again, wanted in zip(found, run(3), exact(problem), strict=True):
        size = abs(wanted[np.isfinite(wanted)]).max(initial=1)
        share = 4e-5 if dtype == "float32" else 1e-2
        np.testing.assert_allclose(ours, wanted, atol=share * size, rtol=0)
        np.testing.assert_array_equal(again, ours)
    blind = ~problem.seen.any(-1)
    assert not found[0][blind].any()
    assert not found[2][blind].any()


@pytest.mark.parametrize("seed", range(2000, 2200))
def test_pages_with_every_other_keyword(seed):
    page_size, dtype = [16, 16, 17, 48, 256][seed % 5], "float32" if seed % 4 else "float16"
    problem = draw(seed, page_size)
    *pools, table = in_pages(problem, page_size, seed)
    inputs = [problem.laid_out(tensor.astype(dtype)) for tensor in (problem.q, *pools)]
    out, lse = block_sparse_attention(
        *inputs, **problem.keywords, page_table=table, return_lse=True
    )
    for ours, wanted in zip((problem.laid_out(out), lse), exact(problem), strict=False):
        np.testing.assert_allclose(ours, wanted, atol=2e-4 if seed % 4 else 2e-2, rtol=0)


def test_sequences_may_share_pages_and_have_no_gradient():
    q, pool = np.random.default_rng(0).standard_normal((2, 3, 2, 16, 8), "float32")
    table = np.array([[2, 0], [2, 1], [1, 1]])
    keys = pool[table].swapaxes(1, 2).reshape(3, 2, 32, 8)
    out, lse = block_sparse_attention(q, pool, pool, page_table=table, return_lse=True)
    np.testing.assert_allclose(out, block_sparse_attention(q, keys, keys), atol=1e-6)
    with pytest.raises(NotImplementedError, match="page_table: pages are for inference"):
        block_sparse_attention_backward(q, pool, pool, out, lse, out, page_table=table)


@pytest.mark.parametrize("s_q", [1, 3])
def test_a_long_cache_gives_the_same_bits_on_any_thread_count(s_q):
    random = np.random.default_rng(s_q)
    q = random.standard_normal((1, 4, s_q, 32), "float32")
    k, v = random.standard_normal((2, 1, 1, 9000, 32), "float32")
    outs = [block_sparse_attention(q, k, v, threads=threads) for threads in (1, 2, 7)]
    weights = np.exp(q.astype(float) @ k[0, 0].T / 32**0.5)
    np.testing.assert_allclose(outs[0], weights @ v / weights.sum(-1, keepdims=True), atol=1e-6)
    assert len({out.tobytes() for out in outs}) == 1


def test_scattered_rows_are_copied():
    q = np.random.default_rng(0).standard_normal((1, 2, 8, 64), "float32").swapaxes(2, 3)[..., ::-1]
    expected = block_sparse_attention(*[q.copy()] * 3)
    np.testing.assert_array_equal(block_sparse_attention(q, q, q), expected)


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
        ({"k": Q[:, :0], "v": Q[:, :0]}, ValueError, "k: its 0 heads do not divide the 2 of q"),
        (dict.fromkeys("kv", Q[:, [0, 0, 0]]), ValueError, "k: its 3 heads do not divide"),
        (dict.fromkeys("qkv", Q[..., :0]), ValueError, "q: head_size must be from 1 to 512"),
        ({"v": np.ones((1, 2, 64, 513), "f")}, ValueError, "v: head_size must be from 1 to 512"),
        ({"sabi": SABI > 0}, TypeError, "sabi: expected dtype uint16 or int32, not bool"),
        ({"sabi": SABI[:, [0, 0, 0]]}, ValueError, "sabi: .*: heads is 2 in q"),
        ({"block_shape": (32, 64)}, ValueError, r"sabi: expected shape \(1, 2, 2, 1\) for a block"),
        ({"sabi": SABI.astype("int32") - 2}, ValueError, r"sabi\[0, 0, 0, 0\]"),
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
        ({"key_range": np.array([[[0, 65]]])}, ValueError, "key_range"),
        ({"key_range": np.array([[[-1, 4]]])}, ValueError, "key_range"),
        ({"key_range": np.array([[[2**32, 2**32 + 4]]])}, ValueError, "key_range"),
        ({"key_range": np.array([[0, 4]])}, ValueError, "key_range: expected shape"),
        ({"key_range": np.zeros((1, 5, 2), int)}, ValueError, "key_range: .* s_q is 64 in q"),
        ({"key_range": np.zeros((1, 1, 2))}, TypeError, "key_range: expected dtype int32 or int64"),
        ({"window": (-1, 0)}, ValueError, "window: a side is -1; .* None to leave it open"),
        ({"window": (1, 2, 3)}, ValueError, r"window: expected \(left, right\)"),
        ({"window": 4}, TypeError, "window: expected a sequence"),
        ({"bias": np.ones((3, 64), "f")}, ValueError, "bias: .* s_q is 64 in q"),
        ({"bias": np.ones((1,) * 5, "f")}, ValueError, "bias: expected shape"),
        ({"bias": np.ones(64, int)}, TypeError, "bias: expected dtype"),
        *(({"softcap": cap}, ValueError, "softcap: must be above 0") for cap in (0, -1, np.inf)),
        (dict.fromkeys("kv", Q[[0, 0]]), ValueError, "k: its batch is 2, and batch is 1 in q"),
        ({"bias": np.ones(63, "f")}, ValueError, "bias: .* s_kv is 64 in k"),
        ({"page_table": np.array([[1]])}, ValueError, r"page_table\[0, 0\]: .* 1 pages, and is 1"),
        ({"page_table": np.array([[-1]])}, ValueError, r"page_table\[0, 0\]: .* is -1"),
        ({"page_table": np.array([[2**32]])}, ValueError, r"page_table\[0, 0\]"),
        ({"page_table": np.zeros((2, 1), int)}, ValueError, "page_table: .* batch is 1 in q"),
        (
            {"page_table": np.zeros((1, 8), int)} | dict.fromkeys("kv", Q[:, :, :8]),
            ValueError,
            "page_table: a page must hold at least 16 keys, and holds 8",
        ),
        ({"block_masks": MASKS}, ValueError, "block_masks: it goes together with"),
        ({"mask_index": NUMBERS}, ValueError, "block_masks: it goes together with"),
        (MASKED | {"sabi": None}, ValueError, "block_masks: it goes together with"),
        (MASKED | {"mask_index": NUMBERS + 1}, ValueError, r"mask_index\[0, 0, 0, 0\]: .* is 1"),
        (MASKED | {"mask_index": NUMBERS - 2}, ValueError, r"mask_index\[0, 0, 0, 0\]: .* is -2"),
        (MASKED | {"mask_index": NUMBERS[..., :1]}, ValueError, "mask_index: .* is 2 in sabi"),
        (MASKED | {"block_masks": MASKS[:, 1:]}, ValueError, r"block_masks: .*\(masks, 32, 32\)"),
        ({"layout": "BNSD"}, ValueError, "layout: expected 'bnsd' or 'bsnd'"),
    ],
)
def test_errors_name_the_argument(changes, error, message):
    with pytest.raises(error, match=f"^block_sparse_attention: {message}"):
        block_sparse_attention(
            **{"q": Q, "k": Q, "v": Q, "sabi": SABI, "block_shape": 32} | changes
        )


def test_a_narrow_sabi_needs_its_block_shape():
    q, k, v = np.random.default_rng(0).standard_normal((3, 1, 1, 512, 8), "float32")
    every_wide_block = index_list_from_mask(np.ones((1, 1, 4, 2), bool))
    with pytest.raises(ValueError, match=r"sabi: .* pass its block_shape"):
        block_sparse_attention(q, k, v, every_wide_block)
    found = block_sparse_attention(q, k, v, every_wide_block, block_shape=(128, 256))
    np.testing.assert_allclose(found, block_sparse_attention(q, k, v), atol=1e-5)


def forward_and_backward(problem):
    *inputs, d_out = map(problem.laid_out, (problem.q, problem.k, problem.v, problem.d_out))
    out, lse = block_sparse_attention(*inputs, **problem.keywords, return_lse=True)
    gradients = block_sparse_attention_backward(*inputs, out, lse, d_out, **problem.keywords)
    return [problem.laid_out(each) for each in (out, *gradients)]


@pytest.mark.parametrize("seed", range(160))
def test_what_a_query_does_not_see_never_reaches_it(seed):
    """Nor does a query reach the keys that it does not see."""
    problem, random = draw(seed), np.random.default_rng(seed)
    if not problem.seen.size:
        return
    clean = forward_and_backward(problem)
    name = ["k", "v", "q", "d_out"][seed % 4]
    spoilt = getattr(problem, name)
    row = random.integers(spoilt.shape[2])
    spoilt[:, :, row, random.integers(spoilt.shape[3])] = [np.inf, -np.inf, np.nan][seed % 3]
    queries = problem.seen[..., row] if name in "kv" else np.arange(problem.q.shape[2]) == row
    queries = np.broadcast_to(queries, problem.seen.shape[:3])
    keys = (problem.seen & queries[..., None]).any(2)
    keys = keys.reshape(*problem.k.shape[:2], -1, keys.shape[-1]).any(2)
    found = forward_and_backward(problem)
    for ours, wanted, reached in zip(found, clean, [queries, queries, keys, keys], strict=True):
        np.testing.assert_allclose(ours[~reached], wanted[~reached], atol=1e-4, rtol=1e-4)
    if name == "v":
        assert not np.isfinite(found[0][queries]).all(-1).any()
