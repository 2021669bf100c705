import numpy as np


def distinct_slots(random, shape, case):
    return random.choice(case["places"], shape, replace=False)


def write_cache(keys, cache, slots, scale):
    cache[slots] = keys.reshape(len(keys), cache.shape[1]) * scale


def top_k(x, k):
    indices = np.argsort(-x, axis=-1, kind="stable")[:, :k]
    return np.take_along_axis(x, indices, -1), indices
