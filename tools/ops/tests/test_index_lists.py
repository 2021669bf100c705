import numpy as np
import pytest

from .. import index_list_from_mask, random_index_list

PADDING = 0xFFFF


def test_a_shared_mask_becomes_a_contiguous_list():
    row = np.array([1, 0, 1, 0, 0, 1], bool)
    sabi = index_list_from_mask(np.broadcast_to(row, (2, 3, 1, 6)))
    assert sabi.reshape(6, 6).tolist() == [[0, 2, 5, PADDING, PADDING, PADDING]] * 6
    assert sabi.dtype == np.uint16
    assert sabi.flags.c_contiguous


@pytest.mark.parametrize(
    ("mask", "error", "message"),
    [
        ([True], TypeError, "expected a NumPy array or a PyTorch tensor, not list"),
        (np.ones((1, 1, 2, 2)), TypeError, "expected dtype bool, not float64"),
        (np.ones((2, 2), bool), ValueError, r"expected shape \(batch, heads"),
        (np.ones((1, 1, 1, 2**16), bool), ValueError, "65536 key blocks do not fit"),
    ],
)
def test_bad_masks(mask, error, message):
    with pytest.raises(error, match=f"mask: {message}"):
        index_list_from_mask(mask)


@pytest.mark.parametrize(
    ("length", "sparsity", "options", "kept"),
    [
        (118806, 0.9, {"frame": "default"}, 86305),
        (118806, 0.5, {"frame": (8, 1, 29, 1), "block_shape": (128, 512)}, 108577),
        (4096, 0.6, {"block_shape": (128, 512)}, 128),
        (4096, 0, {}, 1024),
        (4096, 1, {}, 0),
    ],
)
def test_how_many_blocks_are_kept(length, sparsity, options, kept):
    assert (random_index_list(1, 1, length, length, sparsity, **options) != PADDING).sum() == kept


@pytest.mark.parametrize("sparsity", [0.9, np.float32(0.9), 0.3 * 3, 1 - 0.1])
def test_sparsity_is_read_as_a_decimal(sparsity):
    assert (random_index_list(1, 1, 1, 12800, sparsity) != PADDING).sum() == 10


def test_the_frame_is_kept_and_the_rest_follows_the_seed():
    def draw(seed):
        return random_index_list(2, 3, 640, 630, 0.5, block_shape=32, frame=(2, 1, 1, 0), seed=seed)

    sabi = draw(7)
    mask = (sabi[..., None] == np.arange(20)).any(-2)
    assert mask[..., [0, 1, 19]].all()
    assert mask[:, :, 0].all()
    assert len({head.tobytes() for head in mask.reshape(6, -1)}) == 6
    np.testing.assert_array_equal(index_list_from_mask(mask), sabi, strict=True)
    assert (draw(7) == sabi).all()
    assert (draw(8) != sabi).any()


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"sparsity": 90}, ValueError, "sparsity: must be from 0 to 1"),
        ({"sparsity": float("nan")}, ValueError, "sparsity: must be from 0 to 1"),
        ({"sparsity": "0.5"}, TypeError, "sparsity: expected a float"),
        ({"frame": "default"}, ValueError, "frame: it keeps 2940 of 4096 blocks"),
        ({"frame": "none"}, ValueError, "frame: expected four integers"),
        ({"frame": (1, 1)}, ValueError, "frame: expected 4 integers"),
        ({"heads": -1}, ValueError, "heads: must not be negative"),
        ({"s_q": 0}, ValueError, "a grid of 0x64 blocks is empty"),
        ({"seed": -1}, ValueError, "seed: must be at least 0"),
        ({"block_shape": 0}, ValueError, "block_shape"),
        ({"block_shape": 16}, ValueError, "block_shape: each side"),
        ({"batch": 2**45}, MemoryError, "Unable to allocate"),
    ],
)
def test_bad_patterns(changes, error, message):
    with pytest.raises(error, match=message):
        random_index_list(
            **{"batch": 1, "heads": 1, "s_q": 8192, "s_kv": 8192, "sparsity": 0.5} | changes
        )
