"""Packs a module's files as a wheel."""

import base64
import hashlib
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename


def main(arguments: Sequence[str]) -> None:
    """Takes the wheel's path, and then `NAME=PATH` for each file."""
    wheel = Path(arguments[0])
    try:
        _, version, _, (tag,) = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename as error:
        sys.exit(f"kernel_module: `version` must be one such as 1.2.0: {error}")
    module = wheel.name.partition("-")[0]
    pairs = (argument.split("=", 1) for argument in arguments[1:])
    files = {f"{module}/{name}": Path(path).read_bytes() for name, path in pairs}
    about = f"{module}-{version}.dist-info"
    texts = {
        f"{module}/__init__.py": f"from .{module} import __all__, __doc__\n"
        f"from .{module} import *\n",
        f"{module}/py.typed": "",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: {version}\n"
        "Requires-Python: >=3.10\nRequires-Dist: numpy>=1.26\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nGenerator: kernelworks\n"
        f"Root-Is-Purelib: false\nTag: {tag}\n",
    }
    files |= {name: text.encode() for name, text in texts.items()}
    rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{about}/RECORD"] = "".join([*rows, f"{about}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # With a fixed date, so that a build repeats.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
