"""What a sweep is asked for, and the calls of the benchmark binaries that this takes."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.output import Format

OPERATIONS = ("gemm", "attention")

Shape = tuple[int, ...]

GEMM_SETS: dict[str, list[Shape]] = {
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
DEFAULT_ATTENTION: dict[str, Shape] = {"cpu": (1, 2, 2048, 128), "cuda": (1, 8, 16384, 128)}
_DEFAULT_DTYPES = {"cpu": "fp32", "cuda": "bf16"}

# Above this many operations a call, fewer samples keep the default sweep short.
_HEAVY_OPERATIONS = 10e9


@dataclass(frozen=True)
class Job:
    """One call of `<operation>_bench`."""

    operation: str
    label: str
    flags: dict[str, object]


@dataclass(frozen=True)
class SweepRequest:
    """An operation's shapes are None to leave it out, and empty for its usual ones."""

    backend: str | None
    gemm: tuple[tuple[Shape, ...], ...] | None
    attention: tuple[Shape, ...] | None
    block: tuple[Shape, ...]
    sparsity: tuple[str, ...]
    dtype: str | None
    threads: Shape | None
    repetitions: int | None
    python: str | None
    flex: str
    output: Path
    format: Format


def plan(request: SweepRequest) -> list[Job]:
    if request.gemm is None and request.attention is None:
        request = replace(request, gemm=(), attention=())
    assert request.backend
    dtype = request.dtype or _DEFAULT_DTYPES[request.backend]
    on_gpu = request.backend == "cuda"
    jobs = []

    def add(operation: str, label: str, operations: int, **flags: object) -> None:
        flags["backend"] = request.backend
        flags["threads"] = joined(request.threads or (1,))
        heavy = operations > _HEAVY_OPERATIONS and not on_gpu
        flags["repetitions"] = request.repetitions or (5 if heavy else 9)
        jobs.append(Job(operation, label, flags))

    if request.gemm is not None:
        sets = request.gemm or GEMM_SETS.values()
        for m, n, k in dict.fromkeys(shape for shapes in sets for shape in shapes):
            operands = dict.fromkeys("ABC" if on_gpu else "AB", f"{dtype}:row")
            add("gemm", f"{m}x{n}x{k}", 2 * m * n * k, m=m, n=n, k=k, kernels="auto", **operands)
    if request.attention is not None:
        for b, h, s, d in dict.fromkeys(request.attention or [DEFAULT_ATTENTION[request.backend]]):
            for block in request.block:
                add(
                    "attention",
                    f"BNSD=({b},{h},{s},{d}) block={joined(block, 'x')}",
                    4 * math.prod((b, h, s, s, d)),
                    batch=b,
                    heads=h,
                    seq=s,
                    dim=d,
                    dtype=dtype,
                    block=joined(block, "x"),
                    sparsity=",".join(request.sparsity),
                    frame="none",
                )
    return jobs


def joined(numbers: Shape, separator: str = ",") -> str:
    return separator.join(map(str, numbers))
