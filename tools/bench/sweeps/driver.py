"""Finds the benchmark driver, and runs it with a pause before each of its samples."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError
from ...common.native import BINARIES, SOURCES, TRITON, Device
from ...common.results import Case, Run, read_json
from ...common.text import read_text
from .peers import foreign_environment
from .plan import Job


def find_binary() -> Path:
    if (path := BINARIES / "kernel_bench").is_file():
        return path
    raise UnavailableError(
        "this installation has no kernel_bench; in a checkout, run ./bazelw run //tools/bench:sweep"
    )


def driver_command(backend: str, python: str) -> list[str]:
    """Triton's kernels are launched by a Python that runs the driver as its child."""
    host = [python, str(SOURCES / "triton/host.py")] if backend == TRITON else []
    return [*host, str(find_binary())]


def is_present(device: Device) -> bool:
    """A GPU on which the kernels are wrong counts: the sweep should say so, not avoid it."""
    command = [str(find_binary()), f"--find={device.name}"]
    return subprocess.run(command, capture_output=True, check=False).returncode != 3


def run_binary(
    job: Job, before_sample: Callable[[str, Case, int | None], None], limits: bool, python: str
) -> Run:
    """The binary sleeps while `before_sample` runs, with what is to come and its core."""
    command = driver_command(str(job.flags["backend"]), python)
    with tempfile.TemporaryDirectory() as folder:
        output, log = Path(folder, "results.json"), Path(folder, "stderr")
        flags = [f"--{name}={value}" for name, value in job.flags.items()]
        flags += ["--limits"] if limits else []
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                [*command, job.operation, *flags, "--interleave", f"--json={output}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=foreign_environment(),
            ) as process,
        ):
            assert process.stdin
            assert process.stdout
            try:
                for line in process.stdout:
                    turn = json.loads(line)
                    before_sample(turn["implementation"], turn["case"], turn["core"])
                    # If it has died, its exit status says why.
                    with contextlib.suppress(BrokenPipeError):
                        os.write(process.stdin.fileno(), b"\n")
            except BaseException:
                process.kill()
                raise
        if not output.exists():
            said = log.read_text("utf-8", "replace").strip().rpartition("error: ")[2]
            cause = said.removesuffix(" (see --help)") or f"exit status {process.returncode}"
            kind = UnavailableError if process.returncode == 3 else ToolError
            raise kind(f"{job.operation} stopped on {job.label}: {cause}")
        diagnostics = Diagnostics()
        run = read_json(read_text(output), diagnostics)
        diagnostics.raise_errors()
        return run
