"""The installation that a wheel has to suit."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..common.diagnostics import Diagnostics, UnavailableError
from .label import ACCELERATORS
from .tags import Platform, Python, read_platform

PROBE_SECONDS = 120


@dataclass(frozen=True)
class Environment:
    """`container` is the release of the NVIDIA container that torch came with."""

    python: Python
    platform: Platform
    torch: str | None = None
    accelerator: str | None = None
    accelerator_version: str | None = None
    cxx11abi: bool | None = None
    container: str | None = None

    @property
    def accelerator_text(self) -> str:
        if not self.accelerator:
            return "no accelerator"
        return f"{ACCELERATORS[self.accelerator]} {self.accelerator_version}"

    def __str__(self) -> str:
        parts = [
            f"Python {self.python}",
            self.platform.heading,
            f"torch {self.torch}" if self.torch else "no torch",
            self.accelerator_text,
        ]
        if self.container:
            parts[2] = f"torch {self.torch or ''}".strip() + f" of container {self.container}"
        if self.cxx11abi is not None:
            parts.append(f"cxx11abi {str(self.cxx11abi).upper()}")
        return ", ".join(parts)


def release_number(text: str) -> str | None:
    """`2.9.0` of `2.9.0a0+cu128`."""
    match = re.match(r"[0-9]{1,4}(?:\.[0-9]{1,3}(?![0-9])){0,2}", text)
    return match[0] if match else None


def probe(interpreter: str, diagnostics: Diagnostics) -> Environment:
    """Asks in a subprocess, since the user's torch lives in their Python and not in ours."""
    facts = _run_probe(interpreter)
    if "torch_error" in facts:
        diagnostics.warning(f"{interpreter} cannot import its torch: {facts['torch_error']}")
    implementation = {"cpython": "cp", "pypy": "pp"}.get(name := facts["implementation"], name)
    accelerator = next((kind for kind in ACCELERATORS if facts.get(kind)), None)
    return Environment(
        python=Python(tuple(facts["version"]), facts["free_threaded"], implementation),
        platform=read_platform(facts["platform"]),
        torch=release_number(facts.get("torch", "")),
        accelerator=accelerator,
        accelerator_version=release_number(facts[accelerator]) if accelerator else None,
        cxx11abi=facts.get("cxx11abi"),
        container=facts.get("container"),
    )


def _run_probe(interpreter: str) -> Any:
    script = Path(__file__).with_name("probe.py").read_text(encoding="utf-8")
    try:
        done = subprocess.run(
            [interpreter, "-c", script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=PROBE_SECONDS,
            check=False,
        )
    except OSError as error:
        cause = error.strerror
    except subprocess.TimeoutExpired:
        cause = f"no answer in {PROBE_SECONDS} s"
    else:
        # Importing torch can print anything.
        if match := re.search(r"(?m)^kernelworks-probe (\{.*\})$", done.stdout):
            return json.loads(match[1])
        cause = "".join(done.stderr.strip().splitlines()[-1:]) or f"exit status {done.returncode}"
    raise UnavailableError(
        f"cannot probe '{interpreter}' ({cause}); name an interpreter with --python, "
        "or give --python-version, --platform and --torch"
    )
