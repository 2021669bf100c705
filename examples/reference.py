from typing import Any


def l2_normalize(x: Any, eps: float) -> Any:
    return x / ((x * x).sum(-1, keepdims=True) + eps) ** 0.5


def with_numpy(x: Any, eps: float) -> Any:
    return l2_normalize(x.astype("float32", copy=False), eps).astype(x.dtype, copy=False)


def gradient(d_out: Any, x: Any, eps: float, **_: object) -> tuple[Any]:
    squared = (x * x).sum(-1, keepdims=True) + eps
    return ((d_out - x * (d_out * x).sum(-1, keepdims=True) / squared) / squared**0.5,)
