"""What a sweep is asked for, and the jobs that each operation's sweep.py makes of that."""

import functools
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...common.command import flag, format_flag, positive_int
from ...common.diagnostics import UsageError
from ...common.native import SOURCES, TRITON, Device, devices
from ...common.output import Format
from .interleave import Peer

if TYPE_CHECKING:
    from .peers import Peers

Shape = tuple[int, ...]
FLOATS = ("fp32", "fp16", "bf16")

# Above this many operations a call, fewer samples keep the default sweep short.
_HEAVY_OPERATIONS = 10e9
OUTPUT_HELP = "where the results, plots and report go (default: %(default)s)"
_BACKEND = "default: a GPU's if there is one, unless --dtype fp32 or --threads asks for the CPU"
_REPETITIONS = "samples of each case (default: 9, or 5 for large cases)"
_KERNELS = "all times every kernel, for `catlass select` (default: auto)"


@functools.cache
def operation_folders() -> dict[Path, Mapping[str, Any]]:
    """Each with the functions of its sweep.py."""
    paths = sorted(SOURCES.glob("ops/*/sweep.py"))
    return {path.parent: runpy.run_path(str(path)) for path in paths}


@dataclass(frozen=True)
class Part:
    """A flag that takes shapes. `Flags.shapes` explains its fields."""

    usual: Sequence[Shape]
    on_device: Sequence[Shape]
    dtypes: Sequence[str]
    by_default: bool
    on_host: bool
    in_triton: bool


@dataclass(frozen=True)
class SweepRequest:
    """`asked` has the operations' flags. A part with no shapes runs its usual ones."""

    parts: Mapping[str, Part]
    asked: Mapping[str, Any]
    dtype: str | None
    threads: Shape | None
    output: Path = flag(OUTPUT_HELP, "FOLDER", "-o --output", default="sweep-results")
    format: Format = format_flag()
    backend: str | None = flag(_BACKEND, choices=list(devices()))
    repetitions: int | None = flag(_REPETITIONS, "N", type=positive_int)
    python: str | None = flag("an interpreter with PyTorch (default: python3)", "PROGRAM")
    kernels: str = flag(_KERNELS, choices=("auto", "all"), default="auto")
    triton: bool = flag("on NVIDIA's GPUs, time the Triton kernels in place of those in C++")

    @property
    def named_parts(self) -> list[str]:
        return [name for name in self.parts if name in self.asked]


@dataclass(frozen=True)
class Job:
    """One call of the benchmark driver."""

    folder: Path
    operation: str
    label: str
    flags: Mapping[str, object]
    peers: Callable[["Peers"], Sequence[Peer]] | None


class Sweep:
    """What `plan` of a sweep.py is given. It raises ValueError to refuse the flags."""

    def __init__(self, request: SweepRequest, device: Device, parts: Sequence[str], folder: Path):
        self.device, self.dtype = device, request.dtype or device.usual_dtype
        self.in_triton = request.triton or device.backend == TRITON
        self.jobs: list[Job] = []
        self._request, self._parts, self._folder = request, parts, folder

    def option(self, name: str) -> Any:
        return self._request.asked[name]

    def shapes(self, name: str) -> list[Shape]:
        """None unless this part is to be run."""
        part = self._request.parts[name]
        usual = part.usual if self.device.is_host else part.on_device
        given = self._request.asked.get(name) or usual
        return list(dict.fromkeys(given)) if name in self._parts else []

    def add(
        self,
        operation: str,
        label: str,
        operations: int,
        flags: Mapping[str, object],
        peers: Callable[["Peers"], Sequence[Peer]] | None = None,
    ) -> None:
        """`flags` are for `kernel_bench OPERATION`. `operations` is the arithmetic of a call."""
        heavy = operations > _HEAVY_OPERATIONS and self.device.is_host
        count = self._request.repetitions or (5 if heavy else 9)
        threads = ",".join(map(str, self._request.threads or (1,)))
        common = {"threads": threads, "kernels": self._request.kernels}
        common["backend"] = TRITON if self.in_triton else self.device.name
        flags = {**flags, **common, "repetitions": count}
        self.jobs.append(Job(self._folder, operation, label, flags, peers))


def plan(request: SweepRequest, device: Device) -> list[Job]:
    parts, in_triton = request.parts, request.triton or device.backend == TRITON
    if in_triton and (device.is_host or request.threads or request.dtype == "fp32"):
        raise UsageError(
            "Triton's kernels take a device's --backend, --dtype fp16 or bf16, and no --threads"
        )
    able = [name for name, part in parts.items() if part.in_triton or not in_triton]
    chosen = request.named_parts or [name for name in able if parts[name].by_default]
    if not set(chosen) <= set(able):
        raise UsageError(f"Triton has kernels only for {_flags(able)}")
    if request.dtype and any(request.dtype not in parts[name].dtypes for name in chosen):
        takers = [name for name, part in parts.items() if request.dtype in part.dtypes]
        raise UsageError(f"--dtype {request.dtype} is for {_flags(takers)} alone")
    jobs = []
    for folder, functions in operation_folders().items():
        try:
            functions["plan"](sweep := Sweep(request, device, chosen, folder))
        except ValueError as error:
            raise UsageError(str(error)) from None
        jobs += sweep.jobs
    return jobs


def _flags(names: Sequence[str]) -> str:
    return " and ".join(f"--{name}" for name in names)
