"""When, where and on what code a run was measured: recording it, and reading it back."""

import contextlib
import os
import platform
import subprocess
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ... import __version__
from ...common.results import Run
from ..analysis.limits import has_limits, is_limit

_LIBRARIES = ("blas", "cublas", "numpy", "torch", "openvino", "transformers", "python")
# These differ between any two runs, or are what a comparison is about.
_OF_THE_RUN = ("date", "commit", "kernelworks", "mhz", "load_average")
_PROCESSOR = ("cpu", "architecture", "cores")


def record() -> dict[str, Any]:
    """Facts for the `machine` of a run that starts now."""
    found = {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "host": platform.node(),
        "kernelworks": __version__,
        "commit": os.environ.get("KERNELWORKS_COMMIT") or _commit(),
    }
    return {name: value for name, value in found.items() if value}


def _commit() -> str:
    """That of the checkout in which the user stands. Outside one, that of Kernelworks' own."""
    # With no tag to choose from, this prints the whole hash.
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    root = Path(__file__).resolve().parents[3]
    for folder in (None, root) if (root / ".git").exists() else (None,):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            done = subprocess.run(describe, cwd=folder, capture_output=True, check=True, text=True)
            return done.stdout.strip()
    return ""


def headline(machine: Mapping[str, Any]) -> dict[str, str]:
    """What a reviewer asks first. An empty answer is one that the file does not record."""
    parts = [machine.get("gpu"), machine.get("cpu") or machine.get("architecture")]
    parts += [f"{machine['cores']} cores"] if "cores" in machine else []
    parts += [f"{machine['mhz']} MHz"] if "mhz" in machine else []
    parts += [f"host {machine['host']}"] if "host" in machine else []
    versions = [
        str(value) if name == "blas" else f"{name.removesuffix('_version')} {value}"
        for name, value in machine.items()
        if name in ("kernelworks", *_LIBRARIES) or "version" in name.lower()
    ]
    return {
        "When": _date(str(machine.get("date", ""))),
        "Machine": ", ".join(str(part) for part in parts if part),
        "Commit": str(machine.get("commit", "")).replace("-dirty", ", with uncommitted changes"),
        "Versions": ", ".join(versions),
    } | ({"Peak": peak} if (peak := _peak(machine)) else {})


def _peak(machine: Mapping[str, Any]) -> str:
    if given := [str(value) for name, value in machine.items() if name.endswith("_given")]:
        return f"{' and '.join(given)}, as given"
    rates = [
        f"{value:,.0f} GFLOP/s in {name.split('_')[1]}"
        if name.endswith("_gflops")
        else f"{value:,.1f} GB/s from memory"
        for name, value in machine.items()
        if is_limit(name) and isinstance(value, float | int) and 0 < value < 1e30
    ]
    return f"{', '.join(rates)}, measured on one thread" if has_limits(machine) else ""


def _date(text: str) -> str:
    try:
        return datetime.fromisoformat(text).strftime("%Y-%m-%d %H:%M %Z").strip()
    except ValueError:
        return text


def cautions(machine: Mapping[str, Any]) -> list[str]:
    found = []
    load, cores = machine.get("load_average"), machine.get("cores")
    # One more than the benchmark's own threads can account for.
    if isinstance(load, int | float) and isinstance(cores, int) and load >= cores + 1:
        found.append(f"The load average was {load} on {cores} cores, so other work competed.")
    if machine.get("cpu_scaling") is True:
        found.append("The processor's frequency scaling was on, which adds noise.")
    if machine.get("benchmark_library_build") == "debug":
        found.append("Google Benchmark itself was a debug build.")
    return found


def changes(old: Run, new: Run) -> tuple[list[str], list[str]]:
    """How the hardware differs, and then the rest, such as the host's name and the libraries."""
    shared = old.machine.keys() & new.machine.keys()
    found = {
        name: f"{name} was {old.machine[name]}, and is {new.machine[name]}"
        for name in sorted(shared)
        if old.machine[name] != new.machine[name] and name not in _OF_THE_RUN and not is_limit(name)
    }
    # Only its own model decides an accelerator's speed.
    hardware = sorted(shared & {"gpu", "npu"}) or _PROCESSOR
    return [found.pop(name) for name in hardware if name in found], list(found.values())
