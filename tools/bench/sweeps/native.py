"""Finds the benchmark driver, and runs it with a pause before each of its samples."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError
from ...common.results import Case, Run, read_json
from ...common.text import read_text
from .plan import Job

# Not resolved: under Bazel this file is a link out of the runfiles, which hold the binaries.
_PACKAGE_ROOT = Path(os.path.abspath(__file__)).parents[2]
BINARY_FOLDERS = (_PACKAGE_ROOT / "native", _PACKAGE_ROOT.parent / "kernels")


def find_binary() -> Path:
    for folder in BINARY_FOLDERS:
        if (path := folder / "kernel_bench").is_file():
            return path
    raise UnavailableError(
        "this installation has no kernel_bench; in a checkout, run ./bazelw run //tools/bench:sweep"
    )


def has_gpu() -> bool:
    """A GPU on which the kernels are wrong counts: the sweep should say so, not avoid it."""
    flags = ["--backend=cuda", "--m=8", "--n=8", "--k=8", "--kernels=auto", "--repetitions=1"]
    probe = subprocess.run([find_binary(), "gemm", *flags], capture_output=True, check=False)
    return probe.returncode != 3


def run_binary(
    job: Job, before_sample: Callable[[str, Case, int | None], None], limits: bool
) -> Run:
    """The binary sleeps while `before_sample` runs, with what is to come and its core."""
    binary = find_binary()
    with tempfile.TemporaryDirectory() as folder:
        output, log = Path(folder, "results.json"), Path(folder, "stderr")
        flags = [f"--{name}={value}" for name, value in job.flags.items()]
        flags += ["--limits"] if limits else []
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                [str(binary), job.operation, *flags, "--interleave", f"--json={output}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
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
