"""Launches on NumPy arrays, and the error bound that their results must meet."""

from typing import NamedTuple

import numpy as np

from ..launch import Band, Operands, launch


class Tensor:
    """What a launch asks of a tensor."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def stride(self):
        return [step // self.array.itemsize for step in self.array.strides]

    def data_ptr(self):
        return self.array.ctypes.data


class Call(NamedTuple):
    q: np.ndarray
    k: np.ndarray
    v: np.ndarray
    scale: float
    sabi: np.ndarray | None = None
    block_shape: tuple = (128, 128)
    causal: bool = False
    bottom_right: bool = False
    window: tuple = (None, None)
    key_range: np.ndarray | None = None

    def run(self, instance, out, lse):
        s_q, s_kv = self.q.shape[2], self.k.shape[2]
        sabi, key_range = self.sabi, self.key_range
        if sabi is None:
            sabi = np.arange(s_kv // self.block_shape[1] + 1)[None, None, None]
        if key_range is None:
            key_range = np.array([[[0, s_kv]]])
        lists = sabi.astype(np.int16, order="C"), key_range.astype(np.int32, order="C")
        operands = Operands(*map(Tensor, (self.q, self.k, self.v, out, lse, *lists)))
        band = Band.of(s_q, s_kv, self.causal, self.bottom_right, self.window)

        def find_spoilt():
            return Tensor((~np.isfinite(out).all((2, 3))).astype(np.int32, order="C"))

        launch(instance, operands, self.block_shape, band, self.scale, 3, find_spoilt)

    def seen(self):
        (batch, heads, s_q, _), s_kv = self.q.shape, self.k.shape[2]
        query, key = np.ogrid[:s_q, :s_kv]
        after = key - query - (s_kv - s_q) * self.bottom_right
        left, right = (np.inf if side is None else side for side in self.window)
        seen = (-left <= after) & (after <= (0 if self.causal else right))
        if self.key_range is not None:
            first, end = (self.key_range[:, None, :, side, None] for side in (0, 1))
            seen = seen & (first <= key) & (key < end)
        if self.sabi is not None:
            rows = self.sabi[:, :, query[:, 0] // self.block_shape[0], None]
            seen = seen & (rows == key.T // self.block_shape[1]).any(-1)
        return np.broadcast_to(seen, (batch, heads, s_q, s_kv))

    def plainly(self, dtype):
        """Each step's result is rounded to `dtype`, as a framework's operators would leave it."""

        def rounded(x):
            return x.astype(dtype).astype(np.float32)

        group = self.q.shape[1] // self.k.shape[1]
        k, v = (np.nan_to_num(rounded(x)).repeat(group, 1) for x in (self.k, self.v))
        scores = np.where(self.seen(), rounded(rounded(self.q * dtype(self.scale)) @ k.mT), -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-3e38))
        return rounded(rounded(weights / weights.sum(-1, keepdims=True).clip(min=1)) @ v)

    def fault(self, out):
        """FlashAttention's test: against fp32, at most twice the error of plain fp16."""
        exact = self.plainly(np.float32)
        with np.errstate(all="ignore"):
            plain = abs(self.plainly(np.float16) - exact).max()
        # Where plain fp16 overflows, it is no yardstick.
        bound = 2 * plain if np.isfinite(plain) else abs(exact).max() * 2.0**-11
        group = self.q.shape[1] // self.v.shape[1]
        sees_nan = self.seen().astype("f") @ np.isnan(self.v).repeat(group, 1).astype("f") > 0
        if not np.isnan(out[sees_nan]).all():
            return "a NaN that a query sees did not reach it"
        error = abs(out - exact)[~sees_nan].max(initial=0)
        return None if error <= bound else f"the error is {error:.3g}, above {bound:.3g}"
