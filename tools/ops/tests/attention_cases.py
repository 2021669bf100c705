"""Seeded attention problems that draw every keyword, and their results in float64."""

from dataclasses import dataclass

import numpy as np

from .. import index_list_from_mask


@dataclass
class Problem:
    """q, k and v are float32, in BNSD. `seen` is everything that the keywords allow."""

    q: np.ndarray
    k: np.ndarray
    v: np.ndarray
    keywords: dict
    seen: np.ndarray
    d_out: np.ndarray
    d_lse: np.ndarray

    def laid_out(self, tensor):
        """To the call's layout, or back."""
        return tensor.swapaxes(1, 2) if self.keywords["layout"] == "bsnd" else tensor


def draw(seed, page_size=1):
    """The keys fill whole pages of that size."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def normal(*shape):
        # Exact in both 16-bit types, so that one reference serves every dtype.
        return (random.standard_normal(shape).clip(-3.9, 3.9) * 32).round().astype("float32") / 32

    batch, kv_heads = pick(1, 2), pick(1, 2)
    heads = kv_heads * pick(1, 1, 3, 4)
    s_q, s_kv = (int(pick(1, *random.integers(0, [6, 70, 200, 200]))) for _ in "qk")
    s_kv += -s_kv % page_size
    size = pick(1, 7, 16, 40, 64, 64, 129, 512)
    v_size = pick(size, size, 3, 48)
    keywords = {"layout": pick("bnsd", "bsnd"), "scale": pick(None, 0.7 / size**0.5)}
    keywords |= {"causal": pick(False, True), "softcap": pick(None, None, 1.5, 30.0)}
    if pick(0, 1):
        keywords["window"] = tuple(pick(None, 0, 3, 50, 10**12) for _ in "lr")
    if (keywords["causal"] or "window" in keywords) and pick(0, 1):
        keywords["causal_align"] = "bottom_right"

    key, seen = np.arange(s_kv), np.ones((batch, heads, s_q, s_kv), bool)
    past = key - np.arange(s_q)[:, None] - (s_kv - s_q if "causal_align" in keywords else 0)
    left, right = keywords.get("window", (None, None))
    seen &= (left is None or past >= -left) & (right is None or past <= right)
    seen &= not keywords["causal"] or past <= 0
    if pick(0, 1):
        bounds = random.integers(0, s_kv + 1, (pick(1, batch), pick(1, s_q), 2))
        bounds = np.sort(bounds) if pick(1, 1, 0) else bounds
        keywords["key_range"] = bounds.astype(pick("int32", "int64"))
        seen &= (bounds[:, None, :, :1] <= key) & (key < bounds[:, None, :, 1:])
    if pick(0, 1):
        keywords["block_shape"] = rows, columns = pick(32, 48, 128), pick(32, 64, 100)
        grid = pick(1, batch), pick(1, heads), -(-s_q // rows), -(-s_kv // columns)
        blocks = random.random(grid) < 0.7
        sabi = index_list_from_mask(blocks)[..., : pick(None, blocks.sum(-1).max(initial=0))]
        keywords["sabi"] = pick(sabi, sabi.astype("int16").astype("int32"))
        seen &= blocks.repeat(rows, 2).repeat(columns, 3)[:, :, :s_q, :s_kv]
        if pick(0, 1):
            masks = random.random((3, rows, columns)) < np.reshape([0.7, 0.03, 0], (3, 1, 1))
            shape = pick(1, batch), pick(1, heads), *sabi.shape[2:]
            keywords["mask_index"] = numbers = random.integers(-1, 3, shape, "int32")
            keywords["block_masks"] = pick(masks, np.asfortranarray(masks))
            listed, numbers = (
                np.broadcast_to(x, (batch, heads, *shape[2:])) for x in (sabi, numbers)
            )
            for b, h, row, column in np.argwhere((listed != 0xFFFF) & (numbers >= 0)):
                block = seen[b, h, row * rows :, int(listed[b, h, row, column]) * columns :]
                block = block[:rows, :columns]
                block &= masks[numbers[b, h, row, column], : len(block), : block.shape[1]]
    if pick(0, 1):
        shape = [pick(1, side, side) for side in seen.shape][pick(0, 0, 1, 2, 3) :]
        allowed = random.random(shape) < pick(1, 0.8)
        values = np.where(allowed, normal(*shape), -np.inf).astype(pick("float32", "float16"))
        keywords["bias"] = pick(allowed, values, np.asfortranarray(values))
        seen &= allowed
    q, k = normal(batch, heads, s_q, size), normal(batch, kv_heads, s_kv, size)
    v, d_out = normal(batch, kv_heads, s_kv, v_size), normal(batch, heads, s_q, v_size)
    return Problem(q, k, v, keywords, seen, d_out, normal(batch, heads, s_q) * pick(0, 1))


def with_unseen_keys_spoilt(problem):
    """k and v, with NaN where `key_range` hides a key from every query."""
    if (bounds := problem.keywords.get("key_range")) is None:
        return problem.k, problem.v
    key = np.arange(problem.k.shape[2])
    used = ((bounds[..., :1] <= key) & (key < bounds[..., 1:])).any(1)[:, None, :, None]
    return [np.where(used, tensor, np.float32("nan")) for tensor in (problem.k, problem.v)]


def in_pages(problem, page_size, seed):
    """k and v in shuffled pages, and their table. Unused pages and slots hold NaN."""
    batch, kv_heads, s_kv, _ = problem.k.shape
    width = s_kv // page_size
    table = np.random.default_rng(seed).permutation(batch * width + 2)[2:].reshape(batch, width)
    pools = []
    for tensor in with_unseen_keys_spoilt(problem):
        pool = np.full((table.size + 2, kv_heads, page_size, tensor.shape[3]), np.nan, "float32")
        pool[table] = tensor.reshape(batch, kv_heads, width, *pool.shape[2:]).swapaxes(1, 2)
        pools.append(pool)
    if (bounds := problem.keywords.get("key_range")) is not None:
        ends = bounds[..., 1].max(1, initial=0, keepdims=True)
        table = np.where(np.arange(width) * page_size < ends, table, -1)
    return *pools, table.astype(["int32", "int64"][seed % 2])


def exact(problem):
    """out, lse, and the gradients of q, k and v."""
    group = problem.q.shape[1] // problem.k.shape[1]
    q, d_out = problem.q.astype(float), problem.d_out.astype(float)
    k, v = (tensor.astype(float).repeat(group, 1) for tensor in (problem.k, problem.v))
    scale = problem.keywords["scale"] or q.shape[-1] ** -0.5
    scores, slope = q @ k.swapaxes(2, 3) * scale, scale
    if cap := problem.keywords["softcap"]:
        scores = cap * np.tanh(scores / cap)
        slope = scale * (1 - (scores / cap) ** 2)
    if (bias := problem.keywords.get("bias")) is not None and bias.dtype != bool:
        scores = scores + bias
    weights = np.where(problem.seen, np.exp(scores), 0)
    total = weights.sum(-1, keepdims=True)
    weights /= np.where(total, total, 1)
    out = weights @ v
    shared = (d_out * out).sum(-1, keepdims=True) - problem.d_lse[..., None]
    d_scores = weights * (d_out @ v.swapaxes(2, 3) - shared) * slope

    def by_key_head(gradient):
        return gradient.reshape(*problem.k.shape[:2], group, *gradient.shape[2:]).sum(2)

    with np.errstate(divide="ignore"):
        lse = np.log(total[..., 0])
    return (
        out,
        lse,
        d_scores @ k,
        by_key_head(d_scores.swapaxes(2, 3) @ q),
        by_key_head(weights.swapaxes(2, 3) @ d_out),
    )
