"""The environment that `pick` is asked about: what is probed, overridden by flags."""

import json
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import logging

from ...common.diagnostics import UnavailableError, UsageError
from ..model.environment import Environment
from ..model.facts import CPU, VERSIONED, Accelerator, Runtime, Source
from ..model.gpus import accelerator_of, parse_gpu
from ..model.label import container_release, is_container_release, read_label
from ..model.rules import usual_abi
from ..model.tags import Platform, Python, read_platform
from ..model.versions import agree, release_number
from ..requests import StatedFacts

PROBE_SECONDS = 120


def environment_from(stated: StatedFacts) -> Environment:
    python, platform, runtime = stated.python_version, stated.platform, stated.runtime
    found, gpu_failure = Environment(), None
    if stated.python or not (python and platform and stated.torch):
        found, gpu_failure = _probe(stated.python or "python3", needs_torch=not stated.torch)
    if stated.glibc:
        platform = _with_glibc(platform or found.platform, stated.glibc)
    if stated.torch:
        found = _with_torch(found, stated.torch)
    facts = {
        "python": python,
        "platform": platform,
        "runtime": runtime,
        "cxx11abi": stated.cxx11abi and stated.cxx11abi == "true",
        "variants": tuple(word.lower() for word in stated.variant),
    }
    found = found.told(Source.FLAG, **{k: value for k, value in facts.items() if value is not None})
    # With a runtime that is known, a wheel that names a GPU still asks for --gpu.
    if gpu_failure and not (stated.gpu or runtime) and found.runtime in (None, CPU):
        problem = f"cannot tell which GPUs there are ({gpu_failure})"
        raise UnavailableError(f"{problem}; mend it, or give --gpu ARCH or --cpu")
    return _with_assumptions(_with_gpus(found, stated.gpu, wants_cpu=runtime == CPU))


def _with_glibc(platform: Platform | None, text: str) -> Platform:
    if not (platform and platform.system == "linux" and re.fullmatch(r"[0-9]\.[0-9]{1,3}", text)):
        raise UsageError("--glibc takes a version such as 2.28, and goes with Linux only")
    return read_platform(f"manylinux_{text.replace('.', '_')}_{platform.machine}")


def _with_torch(found: Environment, text: str) -> Environment:
    """Takes `torch.__version__` as it prints. The probed ABI holds for the probed torch only."""
    torch = release_number(text)
    if text.lower() != "none" and "." not in (torch or ""):
        raise UsageError(f"--torch takes a version with its minor, as in 2.9, not '{text}'")
    if not (torch and found.torch and agree(torch, found.torch, 2)):
        found = found.told(Source.FLAG, cxx11abi=None)
    if torch and is_container_release(torch):
        return found.told(Source.FLAG, torch=None, container=torch)
    label = text.partition("+")[2]
    runtime = read_label(label).runtime
    # An NPU's torch is a CPU build.
    kind = found.runtime and found.runtime.accelerator
    if runtime and not (runtime == CPU and kind is Accelerator.CANN):
        found = found.told(Source.FLAG, runtime=runtime)
    return found.told(Source.FLAG, torch=torch, container=container_release(label))


def _with_gpus(found: Environment, gpus: Sequence[str], wants_cpu: bool) -> Environment:
    if wants_cpu:
        return found.told(Source.FLAG, gpus=())
    kind = found.runtime.accelerator if found.runtime else None
    if not gpus:
        # The probed GPUs are of no use to an accelerator that a flag put in place of theirs.
        usable = (gpu for gpu in found.gpus if kind in (accelerator_of(gpu), Accelerator.CPU))
        return found.told(Source.PROBE, gpus=tuple(usable))
    is_npu = accelerator_of(gpus[0]) is Accelerator.CANN
    if kind is None or (kind is Accelerator.CPU and (is_npu or not found.torch)):
        kind = accelerator_of(gpus[0])
        found = found.told(Source.FLAG, runtime=Runtime(kind))
    if kind in VERSIONED and (foreign := [gpu for gpu in gpus if accelerator_of(gpu) is not kind]):
        raise UsageError(f"--gpu {foreign[0]} is not a device of {kind}")
    return found.told(Source.FLAG, gpus=tuple(dict.fromkeys(gpus)))


def _with_assumptions(found: Environment) -> Environment:
    system = found.platform.system if found.platform else ""
    if found.runtime is None and found.container:
        found = found.told(Source.ASSUMED, runtime=Runtime(Accelerator.CUDA))
    elif found.runtime is None and (system == "macosx" or not found.torch):
        found = found.told(Source.ASSUMED, runtime=CPU)
    if found.cxx11abi is None and system == "linux" and (found.torch or found.container):
        abi: bool | None = True
        if found.torch and not found.container:
            abi = usual_abi(found.torch, found.runtime, found.platform)
        found = found.told(Source.ASSUMED, cxx11abi=abi)
    return found


def _probe(interpreter: str, needs_torch: bool) -> tuple[Environment, str | None]:
    """What it finds, and why the GPUs are unknown, which is not the same as absent.

    It asks in a subprocess, since the user's torch lives in their Python and not in ours.
    """
    facts = _run_probe(interpreter)
    if needs_torch and (failure := facts.get("torch_error")):
        problem = f"{interpreter} cannot import its torch ({failure})"
        raise UnavailableError(f"{problem}; mend it, or give --torch")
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
    return environment, gpu_failure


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
