"""Prints facts about the interpreter that runs it, as one line of JSON.

Its text is passed to the user's Python, which may be as old as 3.8 and has none of our packages.
"""

# ruff: noqa: E402

from __future__ import annotations

import sys

# `-c` puts the working folder first, where a checkout named `torch` would hide the real one.
sys.path[:] = [folder for folder in sys.path if folder]

import glob
import importlib
import json
import os
import platform
import re
import shutil
import subprocess
import sysconfig


def _platform_tag() -> str:
    tag = re.sub(r"[-. ]", "_", sysconfig.get_platform())
    if sys.platform == "darwin":
        major, minor, *_ = f"{platform.mac_ver()[0]}.0".split(".")
        return f"macosx_{major}_{minor}_{platform.machine()}"
    if sys.platform == "linux":
        if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or ""):
            return tag.replace("linux", "musllinux_1_2", 1)
        library, version = platform.libc_ver()
        if library == "glibc" and (match := re.match(r"(\d+)\.(\d+)", version)):
            return tag.replace("linux", f"manylinux_{match[1]}_{match[2]}", 1)
    return tag


def _cann_version() -> str | None:
    """torch_npu does not record the toolkit, so the toolkit's own files are asked."""
    home = os.environ.get("ASCEND_TOOLKIT_HOME") or os.environ.get("ASCEND_HOME_PATH")
    for name in (f"{platform.machine()}-linux/ascend_toolkit_install.info", "version.cfg"):
        if home and os.path.isfile(path := os.path.join(home, name)):
            with open(path, encoding="utf-8", errors="replace") as file:
                text = file.read()
            if match := re.search(r"(?m)(?:^version=|:)(\d+\.\d+(?:\.\d+)?)", text):
                return match[1]
    return None


def _output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout


def _driver_gpus() -> list[str]:
    listed = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    gpus = [line.strip() for line in listed.splitlines() if line.strip()]
    if gpus:  # The AMD graphics beside an NVIDIA card is usually the processor's own.
        return gpus
    for path in glob.glob("/sys/class/kfd/kfd/topology/nodes/*/properties"):
        with open(path, encoding="ascii") as file:
            if match := re.search(r"gfx_target_version (\d+)(\d\d)(\d\d)", file.read()):
                gpus.append(f"gfx{match[1]}{int(match[2]):x}{int(match[3]):x}")
    return gpus


def _torch_gpus() -> list[str]:
    """The devices that torch sees, which CUDA_VISIBLE_DEVICES may have narrowed."""
    try:
        torch = sys.modules["torch"]
        if "torch_npu" in sys.modules:
            return [torch.npu.get_device_name(n) for n in range(torch.npu.device_count())]
        devices = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
        return [d.gcnArchName if torch.version.hip else f"{d.major}.{d.minor}" for d in devices]
    except Exception:
        return []  # The driver is asked instead.


def _toolkit_cuda() -> str | None:
    match = re.search(r"release (\d+\.\d+)", _output("nvcc", "--version"))
    return match[1] if match else None


def _torch_facts() -> dict[str, object]:
    try:
        torch = importlib.import_module("torch")
        return {
            "torch": str(torch.__version__),
            "cuda": torch.version.cuda,
            "rocm": getattr(torch.version, "rocm", None) or getattr(torch.version, "hip", None),
            "xpu": getattr(torch.version, "xpu", None),
            "cxx11abi": bool(torch.compiled_with_cxx11_abi()) if sys.platform == "linux" else None,
            "container": os.environ.get("NVIDIA_PYTORCH_VERSION"),
        }
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "torch"
        return {} if absent else {"torch_error": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    facts = {
        "version": sys.version_info[:2],
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        "implementation": sys.implementation.name,
        "platform": _platform_tag(),
        "cann": _cann_version(),
        **_torch_facts(),
    }
    facts["npu"] = "torch_npu" in sys.modules or bool(shutil.which("npu-smi"))
    try:
        facts["gpus"] = gpus = _torch_gpus() or _driver_gpus()
        if "torch" not in facts and any("." in gpu for gpu in gpus):
            facts["cuda"] = _toolkit_cuda()
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        facts["gpu_error"] = str(error)
    print(f"\nkernelworks-probe {json.dumps(facts)}")
