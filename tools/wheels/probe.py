"""Prints facts about the interpreter that runs it, as one line of JSON.

Its text is passed to the user's Python, which may be as old as 3.8 and has none of our packages.
"""

# ruff: noqa: E402

from __future__ import annotations

import sys

# `-c` puts the working folder first, where a checkout named `torch` would hide the real one.
sys.path[:] = [folder for folder in sys.path if folder]

import importlib
import json
import os
import platform
import re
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


def _torch_facts() -> dict[str, object]:
    try:
        torch = importlib.import_module("torch")
        return {
            "torch": str(torch.__version__),
            "cuda": torch.version.cuda,
            "rocm": getattr(torch.version, "rocm", None) or getattr(torch.version, "hip", None),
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
    print(f"\nkernelworks-probe {json.dumps(facts)}")
