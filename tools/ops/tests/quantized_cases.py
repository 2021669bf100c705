import numpy as np

RANDOM = np.random.default_rng(0)
X, WEIGHT = (RANDOM.standard_normal(shape, "float32") for shape in [(9, 512), (70, 512)])


def rounding_bound(x, weight):
    """Each value of x moves by at most half a step of its block."""
    padded = np.pad(abs(x.astype(float)), ((0, 0), (0, -x.shape[1] % 32)))
    steps = padded.reshape(len(x), padded.shape[1] // 32, 32).max(-1, initial=0) / 127
    return steps.repeat(32, 1)[:, : x.shape[1]] / 2 @ abs(weight).T
