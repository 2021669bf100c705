"""The GEMM peer: the BLAS behind NumPy, which in NumPy's own wheels is OpenBLAS."""

import math
import os
import time
from typing import TYPE_CHECKING, Any

from ....common.results import Case, Status
from ..interleave import PeerError, Prepared

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_CHECKED_SIDE = 48
_CACHE_LINE = 64


def configure_environment() -> None:
    """Must run before NumPy is imported: OpenBLAS reads its settings once, as it loads."""
    # These replace its own choice of kernels and blocking, and would flatter us.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    # Idle threads spin for 2**22 cycles: across a batch of calls, but not into our sample.
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "22"


class NumpyGemm:
    operation = "gemm"

    def __init__(self) -> None:
        import numpy
        from threadpoolctl import ThreadpoolController

        self._pools = ThreadpoolController().select(user_api="blas")
        library: dict[str, Any] = next(iter(self._pools.info()), {})
        self.name: str = library.get("internal_api", "numpy")
        self._kernel_set: str = library.get("architecture") or ""
        self.machine = {
            "numpy": numpy.__version__,
            "blas": f"{self.name} {library.get('version') or ''}".strip(),
            "blas_kernels": self._kernel_set or "unknown",
        }

    def takes(self, case: Case) -> bool:
        return "stack" not in case and case["A"] == case["B"] == case["C"] == "fp32:row"

    def prepare(self, case: Case) -> Prepared:
        import numpy as np

        m, n, k, threads = (int(case[name]) for name in ("m", "n", "k", "threads"))
        try:
            a, b, c = _aligned(m, k), _aligned(k, n), _aligned(m, n)
        except MemoryError:
            raise PeerError(Status.FAILED, "out of memory") from None
        generator = np.random.default_rng(11)
        for operand in (a, b):
            generator.random(dtype=np.float32, out=operand)
            operand -= 0.5
        c.fill(np.nan)

        def time_calls(calls: int) -> float:
            with self._pools.limit(limits=threads):
                if {pool["num_threads"] for pool in self._pools.info()} != {threads}:
                    raise PeerError(Status.UNSUPPORTED, f"it cannot be set to {threads} threads")
                start = time.perf_counter()
                for _ in range(calls):
                    np.matmul(a, b, c)
                return (time.perf_counter() - start) * 1e6 / calls

        time_calls(1)
        _verify(a, b, c)
        return Prepared(time_calls, os.getpid(), self._kernel_set, 2 * m * n * k)


def _aligned(*shape: int) -> "NDArray[np.float32]":
    """Starts on a cache line, as the binary's operands do."""
    import numpy as np

    size = 4 * math.prod(shape)
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


def _verify(a: "NDArray[np.float32]", b: "NDArray[np.float32]", c: "NDArray[np.float32]") -> None:
    import numpy as np

    rows, columns = (
        np.unique(np.linspace(0, side - 1, _CHECKED_SIDE, dtype=int)) for side in c.shape
    )
    left, right = a[rows].astype(np.float64), b[:, columns].astype(np.float64)
    # einsum does not call the library that is being checked.
    error = abs(c[np.ix_(rows, columns)] - np.einsum("ik,kj->ij", left, right))
    bound = 1e-5 * np.einsum("ik,kj->ij", abs(left), abs(right))
    if not (np.isfinite(c).all() and (error <= bound).all()):
        raise PeerError(Status.INCORRECT, "its product differs from the double-precision one")
