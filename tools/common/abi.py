"""The kernels' limits, from the C header that states them."""

import re
from pathlib import Path


def abi_limit(name: str) -> int:
    """The constant KW_<name>. A wheel carries the header; a checkout has it beside the package."""
    package = Path(__file__).absolute().parents[1]
    root = package / "native" if (package / "native").is_dir() else package.parent
    header = (root / "kernels/kernelworks.h").read_text(encoding="utf-8")
    return int(re.findall(rf"\bKW_{name} = (\d+)", header)[0])
