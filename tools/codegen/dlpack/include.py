"""Where the headers that generated code includes are."""

from dataclasses import dataclass
from pathlib import Path

from ...common.diagnostics import UnavailableError
from ...common.native import IS_INSTALLED, SOURCES


@dataclass(frozen=True)
class IncludeRequest:
    """The command has no flags."""


def include_dir() -> Path:
    folder = SOURCES.parent
    if not IS_INSTALLED:
        raise UnavailableError(
            "only an installed Kernelworks has the headers in one folder; "
            "in Bazel, use dlpack_library"
        )
    if not (folder / "dlpack/dlpack.h").is_file():
        raise UnavailableError(
            f"{folder} lacks dlpack/dlpack.h; install Kernelworks again, with build isolation or "
            "beside apache-tvm-ffi, which carries that header"
        )
    return folder
