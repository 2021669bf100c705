"""What `kernelworks bench sweep` times of products."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tools.bench.sweeps.flags import Flags
    from tools.bench.sweeps.interleave import Peer
    from tools.bench.sweeps.peers import Peers
    from tools.bench.sweeps.plan import Shape, Sweep

_SETS: dict[str, list[Shape]] = {
    "square": [(size, size, size) for size in (64, 128, 256, 512, 1024, 2048)],
    "reference": [
        *[(size, size, size) for size in (256, 1024, 2048)],
        (16, 4096, 4096),
        (4096, 4096, 128),
    ],
    # Attention, up and down projections of a model with width 4096 and inner width 11008.
    "7b": [
        (tokens, n, k)
        for n, k in ((4096, 4096), (11008, 4096), (4096, 11008))
        for tokens in (1, 16, 512)
    ],
}


def declare(flags: Flags) -> None:
    flags.sets |= _SETS
    every = [shape for shapes in _SETS.values() for shape in shapes]
    summary = f"shapes, or sets: {', '.join(_SETS)} (default: all)"
    flags.shapes("gemm", "MxNxK", summary, every, example="16x4096x4096", by_default=True)
    stacks = [(4096, 8, 8, 8), (384, 64, 64, 64)]
    flags.shapes("stack", "COUNTxMxNxK", "stacks of products (default: {})", stacks)


def plan(sweep: Sweep) -> None:
    operand = f"{sweep.dtype}:row"
    # On the CPU, C stays in fp32. On a GPU, the driver times cuBLAS itself.
    operands = dict.fromkeys("AB" if sweep.device.is_host else "ABC", operand)
    has_blas = sweep.device.is_host and sweep.dtype == "fp32"
    for m, n, k in sweep.shapes("gemm"):
        flags = {"m": m, "n": n, "k": k, **operands}
        sweep.add("gemm", f"{m}x{n}x{k}", 2 * m * n * k, flags, _blas if has_blas else None)
    for shape in sweep.shapes("stack"):
        flags = dict(zip(("stack", "m", "n", "k"), shape, strict=True))
        flags |= dict.fromkeys("ABC", operand)
        sweep.add("gemm", "x".join(map(str, shape)), 2 * math.prod(shape), flags, _bmm)


def _blas(peers: Peers) -> list[Peer]:
    return [peers.on_numpy("numpy")]


def _bmm(peers: Peers) -> list[Peer]:
    return [peers.on_torch("bmm", lambda case: "stack" in case)]
