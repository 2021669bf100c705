"""Importing this refuses a PyTorch or a transformers that is not known to work."""

import importlib
import importlib.util
import re

# The lowest that works, and the first that is not known to. The `torch` extra says the same.
RANGES = {"torch": ("2.12", "2.15"), "transformers": ("5.4", "5.28")}
HAS_TRANSFORMERS = importlib.util.find_spec("transformers") is not None


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def is_at_least(package: str, version: str) -> bool:
    return _release(importlib.import_module(package).__version__) >= _release(version)


def _require(package: str) -> None:
    lowest, beyond = RANGES[package]
    found = importlib.import_module(package).__version__
    if not _release(lowest) <= _release(found) < _release(beyond):
        raise ImportError(
            f"kernelworks.nn needs {package}>={lowest},<{beyond}, and this is {found}; "
            "Kernelworks' `torch` extra installs versions that work"
        )


_require("torch")
if HAS_TRANSFORMERS:
    _require("transformers")
