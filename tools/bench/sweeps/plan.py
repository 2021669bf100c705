"""What a sweep is asked for, and the jobs that each operation's sweep.py makes of that."""

import functools
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...common.command import flag, format_flag, positive_int
from ...common.diagnostics import UsageError
from ...common.native import SOURCES, Device, devices
from ...common.output import Format
from ...common.results import Case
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
_KERNELS = "on an NPU, all times every kernel, for `catlass select` (default: auto)"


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
    without_library: bool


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

    @property
    def named_parts(self) -> list[str]:
        return [name for name in self.parts if name in self.asked]


@dataclass(frozen=True)
class Job:
    """One call of the benchmark driver, or for a device with no library, `cases` to time."""

    folder: Path
    operation: str
    label: str
    flags: Mapping[str, object]
    repetitions: int
    peers: Callable[["Peers"], Sequence[Peer]] | None
    cases: Sequence[Case]


class Sweep:
    """What `plan` of a sweep.py is given. It raises ValueError to refuse the flags."""

    def __init__(self, request: SweepRequest, device: Device, parts: Sequence[str], folder: Path):
        self.device, self.dtype = device, request.dtype or device.usual_dtype
        self.every_kernel = request.kernels == "all"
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
        cases: Sequence[Case] = (),
    ) -> None:
        """`flags` are for `kernel_bench OPERATION`. `operations` is the arithmetic of a call."""
        heavy = operations > _HEAVY_OPERATIONS and self.device.is_host
        count = self._request.repetitions or (5 if heavy else 9)
        threads = ",".join(map(str, self._request.threads or (1,)))
        common = {"backend": self.device.name, "threads": threads, "kernels": "auto"}
        flags = {**flags, **common, "repetitions": count}
        self.jobs.append(Job(self._folder, operation, label, flags, count, peers, cases))


def plan(request: SweepRequest, device: Device) -> list[Job]:
    parts = request.parts
    able = [name for name, part in parts.items() if device.has_library or part.without_library]
    chosen = request.named_parts or [name for name in able if parts[name].by_default]
    if not set(chosen) <= set(able):
        raise UsageError(f"--backend {device.name} times only {_flags(able)}")
    if request.dtype and any(request.dtype not in parts[name].dtypes for name in chosen):
        takers = [name for name, part in parts.items() if request.dtype in part.dtypes]
        raise UsageError(f"--dtype {request.dtype} is for {_flags(takers)} alone")
    if request.kernels == "all" and device.has_library:
        others = " or ".join(name for name, each in devices().items() if not each.has_library)
        raise UsageError(f"--kernels all is for --backend {others}; elsewhere, use kernel_bench's")
    if request.threads and not device.has_library:
        raise UsageError(f"--backend {device.name} takes no --threads")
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
