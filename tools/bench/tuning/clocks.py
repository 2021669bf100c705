"""Verifies and times named kernels on one call: through the driver, or a module's function."""

import dataclasses
import json
import math
import operator
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError
from ...common.format_version import FORMAT_VERSION
from ...common.results import Status, read_json
from ...common.text import read_text
from ..sweeps.driver import driver_command
from ..trace import Call

SAMPLE_MS = 2


class CannotRepeat(Exception):
    """No benchmark can make this call."""


@dataclass
class Timing:
    """`samples` has the kernels that were right, round by round, and `wrong` what was not."""

    default: str = ""
    samples: dict[str, Sequence[float]] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)

    @property
    def us(self) -> dict[str, float]:
        """Each sample counts against the others of its round, so a drift of the machine cancels."""
        levels = list(map(statistics.geometric_mean, zip(*self.samples.values(), strict=False)))
        return {
            name: statistics.median(map(operator.truediv, own, levels)) * statistics.median(levels)
            for name, own in self.samples.items()
        }

    def sure_gain(self, kernel: str) -> float:
        """Over the default, in three rounds of four."""
        default = self.samples.get(self.default, [math.inf])
        gains: list[float] = sorted(map(operator.truediv, default, self.samples[kernel]))
        return gains[len(gains) // 4]


class Clock(Protocol):
    """For one operation on one back end. `machine` is known after the first timing."""

    machine: str
    kernels: list[str]

    def time(self, call: Call, kernels: Sequence[str], samples: int) -> Timing:
        """The library's own choice takes part too. The kernels take turns."""


class DriverClock:
    def __init__(self, operation: str, backend: str):
        self.machine = ""
        self._command = [
            *driver_command(backend, sys.executable),
            operation,
            f"--backend={backend}",
        ]
        self.kernels = self._run("--list").stdout.split()

    def _run(self, *flags: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([*self._command, *flags], capture_output=True, text=True, check=False)
        if done.returncode == 3:
            raise UnavailableError(_cause(done))
        return done

    def time(self, call: Call, kernels: Sequence[str], samples: int) -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            trace, output = Path(folder, "call.json"), Path(folder, "results.json")
            calls = [dataclasses.asdict(call)]
            trace.write_text(json.dumps({"format_version": FORMAT_VERSION, "calls": calls}))
            flags = {"trace": trace, "json": output, "kernel": ",".join(["auto", *kernels])}
            flags |= {"repetitions": samples, "sample_ms": SAMPLE_MS}
            done = self._run("--cold", *(f"--{name}={value}" for name, value in flags.items()))
            if not output.exists():
                raise CannotRepeat(_cause(done))
            run = read_json(read_text(output), Diagnostics())
        self.machine = run.machine["kind"]
        timing = Timing()
        for result in run.results:
            if not result.is_ours or result.implementation == "dense":
                continue
            if "library_choice" in result.details:
                timing.default = result.kernel
            if result.status is Status.PASSED:
                timing.samples[result.kernel] = result.samples_us
            elif result.is_wrong and (
                result.kernel in self.kernels or "named" not in result.reason
            ):
                timing.wrong[result.kernel] = result.reason
        return timing


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    said = done.stderr.strip().rpartition("error: ")[2].removesuffix(" (see --help)")
    if not said:
        raise ToolError(f"{done.args[0]} ended with status {done.returncode}")
    return said
