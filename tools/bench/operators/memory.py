"""Arrays that show a kernel's stray reads and writes."""

import contextlib
import ctypes
import enum
import math
import mmap
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

_C_LIBRARY = ctypes.CDLL(None)
_NO_ACCESS = 0
# All ones are NaN in every floating type.
_POISON = 0xFF
_GAP = 3


class Placing(enum.Enum):
    """How inputs lie in memory. Each value says so in a message."""

    PLAIN = ""
    AT_THE_START = "just after a page that cannot be touched"
    GAPS = "with gaps between rows"
    STEPPED = "with a step of 2 along every axis"
    TRANSPOSED = "transposed"
    SHARED = "with axes of size 1 where the shapes allow it"


def guarded(size: int, at_the_start: bool = False) -> NDArray[Any]:
    """Bytes that end, or start, at a page that cannot be touched. They may not be aligned."""
    page, flags = mmap.PAGESIZE, mmap.MAP_PRIVATE | getattr(mmap, "MAP_POPULATE", 0)
    usable = -(-size // page) * page
    whole = np.frombuffer(mmap.mmap(-1, usable + 2 * page, flags), np.uint8)
    whole[page : page + usable] = _POISON
    for first in (0, page + usable):
        address = ctypes.c_void_p(whole.ctypes.data + first)
        if _C_LIBRARY.mprotect(address, ctypes.c_size_t(page), _NO_ACCESS):
            raise MemoryError("cannot protect a page")
    start = page if at_the_start else page + usable - size
    return whole[start : start + size]


def placed(values: NDArray[Any], placing: Placing) -> tuple[NDArray[Any], NDArray[Any]]:
    """A copy, and the bytes that it lies in."""
    strides, extent = [], 1
    for size in values.shape if placing is Placing.TRANSPOSED else reversed(values.shape):
        extent *= 2 if placing is Placing.STEPPED else 1
        strides.append(extent * values.itemsize)
        extent = extent * max(size, 1) + (_GAP if placing is Placing.GAPS else 0)
    strides = strides if placing is Placing.TRANSPOSED else strides[::-1]
    reach = sum((size - 1) * stride for size, stride in zip(values.shape, strides, strict=True))
    room = guarded(reach + values.itemsize if values.size else 0, placing is Placing.AT_THE_START)
    copy = np.ndarray(values.shape, values.dtype, room, strides=strides if values.size else None)
    copy[...] = values
    return copy, room


@contextlib.contextmanager
def guarding_results() -> Iterator[None]:
    """Within it, numpy.empty gives NaN before a page that cannot be touched."""
    usual = np.empty

    def empty(shape: Any, dtype: Any = float, *more: Any, **keywords: Any) -> Any:
        if more or keywords or np.dtype(dtype).hasobject:
            return usual(shape, dtype, *more, **keywords)
        count = math.prod(shape) if np.iterable(shape) else shape
        return guarded(count * np.dtype(dtype).itemsize).view(dtype).reshape(shape)

    with mock.patch.object(np, "empty", empty):
        yield
