import runpy

import pytest

flex_options = runpy.run_path("kernels/ops/attention/torch_peers.py")["flex_options"]


@pytest.mark.parametrize("block", [(32, 32), (64, 128), (96, 256), (192, 64), (128, 160)])
def test_on_a_gpu_flex_attention_gets_a_tile_that_divides_the_block(block):
    tile = flex_options({"block_q": block[0], "block_kv": block[1]}, "cuda")
    assert (block[0] % tile["BLOCK_M"], block[1] % tile["BLOCK_N"]) == (0, 0)
    assert min(tile.values()) >= 32
