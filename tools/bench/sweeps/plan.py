"""What a sweep is asked for, and the calls of the benchmark binaries that this takes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.diagnostics import UsageError
from ...common.output import Format

OPERATIONS = ("gemm", "linear", "attention", "attention_backward")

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
DEFAULT_LINEAR = (
    *((rows, 4096, 4096) for rows in (1, 8, 32)),
    *((128, 3072, 768), (512, 4096, 4096), (2048, 2048, 2048)),
)
DEFAULT_STACKS = ((4096, 8, 8, 8), (384, 64, 64, 64))
DEFAULT_DECODE = (1, 32, 8, 32768, 128)
DEFAULT_ATTENTION: dict[str, Shape] = {
    "cpu": (1, 2, 2048, 128),
    **dict.fromkeys(("cuda", "npu"), (1, 8, 16384, 128)),
}
_DEFAULT_DTYPES = {"cpu": "fp32", "cuda": "bf16", "npu": "bf16"}

# Above this many operations a call, fewer samples keep the default sweep short.
_HEAVY_OPERATIONS = 10e9


@dataclass(frozen=True)
class Job:
    """One call of the benchmark driver."""

    operation: str
    label: str
    flags: dict[str, object]


@dataclass(frozen=True)
class SweepRequest:
    """An operation's shapes are None to leave it out, and empty for its usual ones."""

    backend: str | None
    gemm: tuple[tuple[Shape, ...], ...] | None
    stack: tuple[Shape, ...] | None
    linear: tuple[tuple[Shape, ...], ...] | None
    attention: tuple[Shape, ...] | None
    backward: tuple[Shape, ...] | None
    decode: tuple[Shape, ...] | None
    block: tuple[Shape, ...]
    sparsity: tuple[str, ...]
    dtype: str | None
    threads: Shape | None
    repetitions: int | None
    python: str | None
    flex: str
    kernels: str
    output: Path
    format: Format


def plan(request: SweepRequest) -> list[Job]:
    others = request.gemm, request.stack, request.attention, request.backward, request.decode
    if request.linear is None and all(shapes is None for shapes in others):
        request = replace(request, gemm=None if request.backend == "npu" else (), attention=())
    if request.dtype == "int8" and (request.linear is None or any(s is not None for s in others)):
        raise UsageError("--dtype int8 is for --linear alone")
    if request.kernels == "all" and request.backend != "npu":
        raise UsageError("--kernels all is for --backend npu; elsewhere, use kernel_bench's")
    backend = str(request.backend)
    dtype = request.dtype or _DEFAULT_DTYPES[backend]
    on_gpu = backend == "cuda"
    jobs = []

    def add(operation: str, label: str, operations: int, **flags: object) -> None:
        flags["backend"] = backend
        flags["threads"] = joined(request.threads or (1,))
        heavy = operations > _HEAVY_OPERATIONS and backend == "cpu"
        flags["repetitions"] = request.repetitions or (5 if heavy else 9)
        jobs.append(Job(operation, label, flags | {"kernels": "auto"}))

    def add_product(operation: str, shape: Shape, **flags: object) -> None:
        *_, m, n, k = shape
        add(operation, joined(shape, "x"), 2 * math.prod(shape), m=m, n=n, k=k, **flags)

    def add_attention(operation: str, shape: Shape, blocks: Sequence[Shape], **flags: int) -> None:
        b, h, s, d = shape
        for block in blocks:
            label = f"BNSD=({joined(shape)}) block={joined(block, 'x')}"
            sizes = {"batch": b, "heads": h, "seq": s, "dim": d, "block": joined(block, "x")}
            pattern = {"sparsity": ",".join(request.sparsity), "frame": "none"}
            operations = 4 * math.prod(shape) * flags.get("seq_kv", s)
            add(operation, label, operations, dtype=dtype, **sizes, **pattern, **flags)

    operand = f"{dtype}:row"
    for shape in _shapes(_flat(request.gemm), _flat(GEMM_SETS.values()) or ()):
        add_product("gemm", shape, **dict.fromkeys("ABC" if on_gpu else "AB", operand))
    for shape in _shapes(request.stack, DEFAULT_STACKS):
        add_product("gemm", shape, stack=shape[0], **dict.fromkeys("ABC", operand))
    for shape in _shapes(_flat(request.linear), DEFAULT_LINEAR):
        add_product("linear", shape, dtype=dtype, weight="packed")
    for shape in _shapes(request.attention, [DEFAULT_ATTENTION[backend]]):
        add_attention("attention", shape, request.block)
    for shape in _shapes(request.backward, [DEFAULT_ATTENTION[backend]]):
        add_attention("attention_backward", shape, request.block[:1])
    for b, h, kv_heads, s, d in _shapes(request.decode, [DEFAULT_DECODE]):
        add_attention("attention", (b, h, 1, d), request.block[:1], seq_kv=s, kv_heads=kv_heads)
    return jobs


def _shapes(given: Sequence[Shape] | None, usual: Sequence[Shape]) -> Iterable[Shape]:
    return () if given is None else dict.fromkeys(given or usual)


def _flat(sets: Iterable[Sequence[Shape]] | None) -> list[Shape] | None:
    return None if sets is None else [shape for shapes in sets for shape in shapes]


def joined(numbers: Shape, separator: str = ",") -> str:
    return separator.join(map(str, numbers))
