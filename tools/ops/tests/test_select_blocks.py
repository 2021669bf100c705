import numpy as np
import pytest

from .. import block_sparse_attention, select_blocks

Q = np.ones((1, 2, 64, 8), "float32")


def kept(sabi):
    return [[int(block) for block in row if block != 0xFFFF] for row in sabi]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_it_keeps_the_block_that_matters_and_the_three_that_always_do(dtype):
    q, k = np.zeros((1, 2, 300, 8), dtype), np.zeros((1, 1, 300, 8), dtype)
    q[:, 0, :, 0] = q[:, 1, :, 1] = 8
    k[:, :, 64:96, 0] = k[:, :, 160:192, 1] = 8
    sabi = select_blocks(q, k, top_p=0.9, block_shape=32, causal=True)
    assert (sabi.dtype, sabi.shape) == ("uint16", (1, 2, 10, 10))
    for head, strong in enumerate([2, 5]):
        for row, blocks in list(enumerate(kept(sabi[0, head])))[strong + 1 :]:
            assert blocks == sorted({0, strong, row - 1, row})


@pytest.mark.parametrize("seed", range(12))
def test_more_is_kept_as_top_p_grows_and_1_changes_nothing(seed):
    random = np.random.default_rng(seed)
    s_q, s_kv = np.sort(random.integers(1, 400, 2))
    q, k = (random.standard_normal((2, 2, side, 24), "float32") for side in (s_q, s_kv))
    options = {"block_shape": (32, 48), "causal": bool(seed % 3)}
    options |= {"causal_align": "bottom_right"} if seed % 3 == 2 else {}
    lists = [select_blocks(q, k, top_p=top_p, **options) for top_p in (0.2, 0.7, 1)]
    for rows in zip(*(kept(sabi.reshape(-1, sabi.shape[-1])) for sabi in lists), strict=True):
        assert {0} <= set(rows[0]) <= set(rows[1]) <= set(rows[2])
    dense = block_sparse_attention(q, k, k, **options)
    np.testing.assert_allclose(
        block_sparse_attention(q, k, k, lists[-1], **options), dense, atol=1e-5
    )
    np.testing.assert_array_equal(select_blocks(q, k, top_p=0.7, **options, threads=3), lists[1])


def test_top_k_keeps_the_heaviest_beside_those_that_always_are():
    q, k = np.zeros((2, 1, 1, 320, 8), "float32")
    q[..., 0] = 1
    k[..., 0] = np.repeat([0, 0, 9, 3, 7, 0, 5, 0, 0, 0], 32)

    def last_row(**options):
        return kept(select_blocks(q, k, block_shape=32, **options)[0, 0])[-1]

    assert last_row(top_k=1) == [0, 8, 9]
    assert last_row(top_k=5) == [0, 2, 4, 8, 9]
    assert last_row(top_k=99) == list(range(10))
    assert last_row(top_k=6, top_p=0.3) == [0, 2, 8, 9]
    assert last_row(top_k=6, keep=np.array([[[33, 34], [7, 7], [255, 257]]])) == [0, 1, 2, 7, 8, 9]
    assert last_row(top_k=4, key_range=np.array([[[100, 280]]])) == [3, 4, 7, 8]


@pytest.mark.parametrize("seed", range(8))
def test_no_query_loses_all_of_its_range_and_hidden_keys_do_not_count(seed):
    random = np.random.default_rng(seed)
    q, k = random.standard_normal((2, 2, 300, 2, 8), "float32")
    bounds = np.sort(random.integers(40, 280, (2, 300, 2)))
    options = {"block_shape": 32, "key_range": bounds}
    sabi = select_blocks(q.swapaxes(1, 2), k.swapaxes(1, 2), top_p=0.3, **options)
    k[:, :40] = k[:, 280:] = np.nan
    np.testing.assert_array_equal(select_blocks(q, k, top_p=0.3, **options, layout="bsnd"), sabi)
    lse = block_sparse_attention(q, k, k, sabi, **options, layout="bsnd", return_lse=True)[1]
    assert (np.isfinite(lse) == (bounds[:, None, :, 0] < bounds[:, None, :, 1])).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        *(({"top_p": value}, "top_p") for value in (0, -1, 1.5, float("nan"))),
        ({"top_p": None}, "top_p: give it, or top_k"),
        ({"top_k": 0}, "top_k: must be above 0"),
        (
            {"keep": np.array([[[0, 1], [3, 65]]])},
            r"keep\[0, 1, 1\]: must be from 0 to the 64 keys",
        ),
        ({"key_range": np.array([[[-1, 1]]])}, r"key_range\[0, 0, 0\]"),
        ({"k": Q[[0, 0]]}, "k: its batch is 2"),
        ({"block_shape": 16}, "block_shape: each side"),
        ({"block_shape": 0}, "block_shape: must be above 0"),
        ({"k": Q[..., 1:]}, "k: .* head_size is 8 in q"),
        ({"k": Q[:, [0, 0, 0]]}, "k: its 3 heads do not divide"),
    ],
)
def test_errors_name_the_argument(changes, message):
    with pytest.raises(ValueError, match=f"^select_blocks: {message}"):
        select_blocks(**{"q": Q, "k": Q, "top_p": 0.9} | changes)
