import sys

import layers
import numpy as np
import pytest
from kernelworks import ops

OWN_TILES = [f"cpu_gemm_packed_portable_120x64x128_{tile}" for tile in ("2x8", "3x8")]
RANDOM = np.random.default_rng(0)
X, WEIGHT, BIAS = (
    RANDOM.standard_normal(shape, "float32") for shape in [(131, 150), (70, 150), 70]
)


@pytest.mark.parametrize("tile", [None, *OWN_TILES])
def test_each_tile_agrees_with_numpy(tile):
    out = layers.linear_relu(X, WEIGHT, BIAS, kernel_name=tile)
    np.testing.assert_allclose(out, np.maximum(X @ WEIGHT.T + BIAS, 0), atol=1e-4)


def test_the_dispatcher_checks_shapes():
    with pytest.raises(ValueError, match=r"bias: .* outputs is 70 in weight"):
        layers.linear_relu(X, WEIGHT, BIAS[1:])


def test_kernelworks_keeps_its_own_kernels_in_the_same_process():
    expected = np.maximum(ops.matmul(X, WEIGHT.T), 0)
    np.testing.assert_allclose(layers.linear_relu(X, WEIGHT), expected, atol=1e-4)
    with pytest.raises(ValueError, match="none named"):
        ops.matmul(X, WEIGHT.T, kernel_name=OWN_TILES[0])


if __name__ == "__main__":
    sys.exit(pytest.main([__file__, "-p", "no:cacheprovider"]))
