"""Weights of 4 and 8 bits. kernels/ops/linear/quantized.h has their stored form."""

import contextlib
import operator
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _operators  # type: ignore[attr-defined, unused-ignore]

_BLOCK, _HEADER_BYTES = 32, 64
_K_IN_HEADER = slice(16, 24)


def quantize_weight(weight: Any, *, bits: int = 4, group_size: int = 32, threads: int = 0) -> Any:
    """An `(n, k)` weight in 4 or 8 bits, for `linear`, with a scale for each group along `k`.

    The result is opaque, as that of `pack_weight` is, and has the same bytes on every machine.
    """
    width = _width("quantize_weight", weight, bits, group_size, 2)
    with errors_of("quantize_weight"):
        return _operators.round_to_codes(weight, bits, group_size, width, threads)


def pack_quantized(
    codes: Any, scales: Any, zero_points: Any = None, *, bits: int, group_size: int
) -> Any:
    """The weight `scales * (codes - zero_points)`, exactly, in the form of `quantize_weight`.

    `codes` is `(n, k)`, with one in each int8 or uint8. The others have one value for each group.
    Absent zero points are 0 for int8, and `2 ** (bits - 1)` for uint8.
    """
    given = [_narrowest(values) for values in (scales, zero_points) if values is not None]
    group_bytes = sum(getattr(values, "itemsize", 4) for values in given)
    width = _width("pack_quantized", codes, bits, group_size, group_bytes)
    scales, zero_points, *_ = *given, None, None
    with errors_of("pack_quantized"):
        return _operators.pack_codes(codes, scales, zero_points, bits, group_size, width)


def dequantize_weight(weight: Any) -> Any:
    """The `(n, k)` values of a quantised weight, in float32."""
    with errors_of("dequantize_weight"):
        return _operators.unpack_codes(weight, _columns_of(weight))


@contextlib.contextmanager
def errors_of(function: str) -> Iterator[None]:
    """An error then names the function that the user called."""
    try:
        yield
    except (TypeError, ValueError, NotImplementedError) as error:
        raise type(error)(
            re.sub(r"^(\w+_(codes|blocks): )?", f"{function}: ", str(error))
        ) from None


def values_in(weights: Any) -> int:
    """Of a quantised weight, or of a stack of them."""
    first = weights[0] if weights.ndim == 4 else weights
    return int(weights.shape[0] * (first.shape[1] - 16) * _columns_of(first))


def _columns_of(weight: Any) -> int:
    if _is_int8(weight) and weight.ndim == 3 and 0 not in weight.shape:
        header = bytes(byte & 255 for byte in weight[0, 0, :_HEADER_BYTES].tolist())
        k = int.from_bytes(header[_K_IN_HEADER], "little")
        if header.startswith(b"kwqw") and k <= 2 * weight.shape[2]:
            return k
    raise ValueError("weight: expected what quantize_weight gave")


def _is_int8(weight: Any) -> bool:
    return str(getattr(weight, "dtype", "")).removeprefix("torch.") == "int8"


def _width(function: str, weight: Any, bits: int, group_size: int, group_bytes: int) -> int:
    """The bytes for each row of the weight. The 16 rows that it gains hold its header."""
    if operator.index(bits) not in (4, 8):
        raise ValueError(f"{function}: bits: must be 4 or 8, and is {bits}")
    # The operator itself refuses any other mistake.
    k = weight.shape[-1] if getattr(weight, "ndim", 0) else 0
    groups = -(-k // max(operator.index(group_size), 1))
    codes = -(-k // _BLOCK) * _BLOCK * bits // 8
    return int(max(codes + (groups + groups % 2) * group_bytes, _HEADER_BYTES))


def _narrowest(values: Any) -> Any:
    """In float16 if that holds them exactly, since decoding is bound by the bytes that it reads."""
    torch = sys.modules.get("torch")
    if torch and isinstance(values, torch.Tensor):
        wide = values.detach().float()
        return wide.half() if torch.equal(wide.half().float(), wide) else wide
    if not isinstance(values, np.ndarray):
        return values
    with np.errstate(over="ignore"):
        wide, narrow = values.astype(np.float32), values.astype(np.float16)
    return narrow if np.array_equal(narrow, wide) else wide
