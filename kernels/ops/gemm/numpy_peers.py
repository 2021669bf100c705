"""The BLAS behind NumPy, which in NumPy's own wheels is OpenBLAS."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import ThreadpoolController

if TYPE_CHECKING:
    from tools.bench.sweeps.worker import Candidate, Kit

Case = dict[str, Any]

_CHECKED_SIDE = 48
_CACHE_LINE = 64

_POOLS = ThreadpoolController().select(user_api="blas")
_LIBRARY: dict[str, Any] = next(iter(_POOLS.info()), {})
_NAME = _LIBRARY.get("internal_api", "numpy")
_KERNELS = _LIBRARY.get("architecture") or ""


def start(kit: Kit) -> dict[str, str]:
    kit.set_threads = _set_threads
    version = f"{_NAME} {_LIBRARY.get('version') or ''}".strip()
    return {"numpy": np.__version__, "blas": version, "blas_kernels": _KERNELS or "unknown"}


def _set_threads(threads: int) -> None:
    _POOLS.limit(limits=threads)
    if {pool["num_threads"] for pool in _POOLS.info()} != {threads}:
        raise NotImplementedError(f"it cannot be set to {threads} threads")


def numpy(kit: Kit, case: Case) -> Candidate:
    m, n, k = (int(case[name]) for name in "mnk")
    a, b, c = _aligned(m, k), _aligned(k, n), _aligned(m, n)
    generator = np.random.default_rng(11)
    for operand in (a, b):
        generator.random(dtype=np.float32, out=operand)
        operand -= 0.5
    c.fill(np.nan)
    call = functools.partial(np.matmul, a, b, c)
    call()
    return kit.Candidate(_KERNELS, call, _fault(a, b, c), 2 * m * n * k, name=_NAME)


def _aligned(*shape: int) -> Any:
    """Starts on a cache line, as the binary's operands do."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


def _fault(a: Any, b: Any, c: Any) -> str:
    rows, columns = (
        np.unique(np.linspace(0, side - 1, _CHECKED_SIDE, dtype=int)) for side in c.shape
    )
    left, right = a[rows].astype(np.float64), b[:, columns].astype(np.float64)
    # einsum does not call the library that is being checked.
    error = abs(c[np.ix_(rows, columns)] - np.einsum("ik,kj->ij", left, right))
    bound = 1e-5 * np.einsum("ik,kj->ij", abs(left), abs(right))
    is_right = np.isfinite(c).all() and (error <= bound).all()
    return "" if is_right else "its product differs from the double-precision one"
