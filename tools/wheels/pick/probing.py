"""Learns an environment from its Python, and from its GPU's driver."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absl import logging

from ...common.diagnostics import UnavailableError
from ..model.environment import Environment
from ..model.facts import CPU, VERSIONED, Accelerator, Runtime, Source
from ..model.gpus import accelerator_of, parse_gpu
from ..model.label import container_release, read_label
from ..model.tags import Python, read_platform

PROBE_SECONDS = 120


@dataclass(frozen=True)
class Probed:
    """A failure leaves its facts unknown, which is not the same as absent."""

    environment: Environment
    torch_failure: str | None = None
    gpu_failure: str | None = None


def release_number(text: str) -> str | None:
    """`2.9.0` of `2.9.0a0+cu128`."""
    match = re.match(r"[0-9]{1,4}(?:\.[0-9]{1,3}(?![0-9])){0,2}", text)
    return match[0] if match else None


def probe(interpreter: str) -> Probed:
    """Asks in a subprocess, since the user's torch lives in their Python and not in ours."""
    facts = _run_probe(interpreter)
    implementation = {"cpython": "cp", "pypy": "pp"}.get(name := facts["implementation"], name)
    torch, gpu_failure = facts.get("torch", ""), facts.get("gpu_error")
    try:
        gpus = [parse_gpu(gpu) for gpu in facts.get("gpus", ())]
    except ValueError as error:
        gpus, gpu_failure = [], str(error)
    environment = Environment().told(
        Source.PROBE,
        python=Python(tuple(facts["version"]), facts["free_threaded"], implementation),
        platform=read_platform(facts["platform"]),
        torch=release_number(torch),
        container=_container(torch, facts.get("container")),
        cxx11abi=facts.get("cxx11abi"),
        runtime=_runtime(facts, gpus),
        gpus=tuple(dict.fromkeys(gpus)),
    )
    torch_failure = facts.get("torch_error")
    return Probed(
        environment,
        torch_failure and f"{interpreter} cannot import its torch ({torch_failure})",
        gpu_failure and f"cannot tell which GPUs there are ({gpu_failure})",
    )


def _container(torch: str, variable: str | None) -> str | None:
    """The container's variable outlives its torch, if the user installs another."""
    number, _, label = torch.partition("+")
    return container_release(label) or (variable if "a" in number else None)


def _runtime(facts: dict[str, Any], gpus: list[str]) -> Runtime | None:
    labelled = read_label(facts.get("torch", "").partition("+")[2]).runtime
    sdk = labelled.sdk if labelled else None
    for kind in VERSIONED:
        if facts.get(kind.value):
            return Runtime(kind, release_number(facts[kind.value]), sdk=sdk)
    if facts.get("xpu"):
        return Runtime(Accelerator.XPU)
    if facts["npu"]:
        return Runtime(Accelerator.CANN)
    # Without torch, a GPU's driver does not tell which toolkit's libraries are installed.
    if gpus and "torch" not in facts:
        return Runtime(accelerator_of(gpus[0]))
    return None if "torch_error" in facts else CPU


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
            logging.info("probed %s: %s", interpreter, match[1])
            return json.loads(match[1])
        cause = "".join(done.stderr.strip().splitlines()[-1:]) or f"exit status {done.returncode}"
    raise UnavailableError(
        f"cannot probe '{interpreter}' ({cause}); name an interpreter with --python, "
        "or give --python-version, --platform and --torch"
    )
