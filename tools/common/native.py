"""Where the kernels' files are, in a checkout, an installation or the GPU bundle."""

import re
from pathlib import Path
from typing import NamedTuple

# Not resolved: under Bazel this file is a link out of the runfiles, which hold what was built.
_PACKAGE = Path(__file__).absolute().parents[1]
IS_INSTALLED = (_PACKAGE / "native").is_dir()

# The counterpart of the repository's kernels/, as far as it is read at run time.
SOURCES = (_PACKAGE / "native" if IS_INSTALLED else _PACKAGE.parent) / "kernels"
# The libraries and the benchmarks.
BINARIES = SOURCES.parent if IS_INSTALLED else SOURCES

# The back end that serves every device but the host.
TRITON = "triton"


class Device(NamedTuple):
    """A row of kernels/python/devices.h, which explains it."""

    name: str
    torch_key: str
    torch_module: str
    usual_dtype: str
    reach: str

    @property
    def is_host(self) -> bool:
        return self.reach == "Host"

    @property
    def backend(self) -> str:
        """The one whose library it tries first."""
        return TRITON if self.reach == "Triton" else self.name


def devices() -> dict[str, Device]:
    table = (SOURCES / "python/devices.h").read_text(encoding="utf-8")
    rows = re.findall(r'ROW\(k\w+, \d+, "(\w+)", "(\w+)", "(\w+)", "(\w+)", k(\w+)\)', table)
    return {row[0]: Device(*row) for row in rows}


def abi_limit(name: str) -> int:
    """The constant KW_<name> of the C header."""
    header = (SOURCES / "kernelworks.h").read_text(encoding="utf-8")
    return int(re.findall(rf"\bKW_{name} = (\d+)", header)[0])
