"""The `new` command."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from ..common.command import flag, note
from ..common.diagnostics import UsageError
from ..common.operators.rules import name_fault
from ..common.templates import Templates
from ..common.writer import write_files
from .flags import module_name

_TEMPLATES = Path(__file__).parent / "templates"
_USED = ("kernelworks", "kw", "numpy", "reference", "std", "tools", "torch")
_TAKEN = {*sys.stdlib_module_names, *_USED}


@dataclass(frozen=True)
class NewRequest:
    folder: Path = flag("where to write it", "FOLDER", "folder")
    name: str | None = flag("the Python module (default: the folder's name)", type=module_name)
    checkout: Path | None = flag("the Kernelworks to build with (default: this one)", "DIR")


def new_project(request: NewRequest) -> None:
    # Under Bazel this file is a link into the checkout.
    checkout = (request.checkout or Path(__file__).resolve().parents[2]).resolve()
    if not (checkout / "kernels/module.bzl").is_file():
        raise UsageError(f"{checkout} is no Kernelworks checkout; name one with --checkout")
    folder = request.folder.resolve()
    try:
        name = request.name or module_name(folder.name.replace("-", "_"))
    except ValueError as error:
        raise UsageError(f"{error}; give --name") from None
    if fault := name_fault(name) or (name in _TAKEN and f"'{name}' would hide a module"):
        raise UsageError(f"{fault}; give another --name")
    templates = Templates(_TEMPLATES, quoted=shlex.quote)
    values = {"name": name, "checkout": os.path.relpath(checkout, folder)}
    files = {
        request.folder / path.stem.replace("dot_", "."): templates.render(path.stem, **values)
        for path in _TEMPLATES.glob("*.j2")
    }
    files[request.folder / ".bazelversion"] = (checkout / ".bazelversion").read_text()
    if taken := sorted(path.name for path, text in files.items() if _differs(path, text)):
        raise UsageError(f"{request.folder} already has {', '.join(taken)}; choose another folder")
    write_files(files, inputs=(), replaceable=lambda _: False)
    (request.folder / "bazelw").chmod(0o755)
    note(f"wrote {len(files)} files; in {request.folder}, try ./bazelw test :{name}_test")


def _differs(path: Path, text: str) -> bool:
    return path.exists() and not (path.is_file() and path.read_bytes() == text.encode())
