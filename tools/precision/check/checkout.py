"""Finds and gathers libraries' own files in a working copy, as `fetch` would in a release."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...common.diagnostics import Location, ToolError
from ...common.text import read_bytes, read_text
from ..fetch.discovery import related_paths
from ..fetch.snapshot import Download, LibraryFiles, Status
from ..model.support_table import read_support_table
from ..model.type_names import TypeNames
from ..readers.source import MAX_SOURCE_BYTES, may_name_types

OWN_YAML = "docs/data/reference/precision-support.yaml"


def tags_of(own_files: Sequence[Path], names: TypeNames) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in own_files:
        table = read_support_table(read_text(path), names, default_tag(path))
        if table.is_central:
            problem = "a checkout is checked against its library's own YAML, not the central table"
            raise ToolError(problem, Location(str(path)))
        (tag,) = table.libraries
        if (first := found.setdefault(tag, path)) != path:
            problem = f"{first} describes {tag} too; choose one with --yaml"
            raise ToolError(problem, Location(str(path)))
    return found


def gather(tag: str, own: Path, root: Path | None = None) -> LibraryFiles:
    """Unlike on GitHub, reading is cheap here, so no page or header is left out for its name."""
    root = root or library_root(own)
    paths = related_paths(lambda folder: _list(root / folder), "", tag, only_likely=False)
    files = [_download(root / path) for path in paths]
    rendering = re.compile(rb"datatemplate:yaml::\s*\S*" + re.escape(os.fsencode(own.name)))
    page = next((file for file in files if rendering.search(file.content)), None)
    related = tuple(file for file in files if file is not page and may_name_types(file.content))
    return LibraryFiles(tag, Status.FETCHED, source=page, own=_download(own), related=related)


def short_path(path: Path) -> str:
    """Relative to the working folder, if it is inside."""
    path, here = path.resolve(), Path.cwd().resolve()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def _list(folder: Path) -> dict[str, bool]:
    """A link is passed over, since it may lead out of the checkout."""
    paths = folder.iterdir() if folder.is_dir() else ()
    return {p.name: p.is_dir() for p in paths if not p.is_symlink() and (p.is_dir() or p.is_file())}


def _download(path: Path) -> Download:
    return Download.local(short_path(path), read_bytes(path, MAX_SOURCE_BYTES))


def find_own_files(folder: Path) -> list[Path]:
    """That of the library in `folder`, or those of the libraries in a monorepo."""
    if (usual := folder / OWN_YAML).is_file():
        return [usual]
    in_docs = (path for path in sorted(folder.glob("docs/**/*.y*ml")) if path.is_file())
    elsewhere = [path for path in in_docs if re.search(rb"(?m)^data_types:", path.read_bytes())]
    return elsewhere or sorted([*folder.glob(f"*/{OWN_YAML}"), *folder.glob(f"*/*/{OWN_YAML}")])


def library_root(own: Path) -> Path:
    """The folder that holds the library's `docs`."""
    whole = own.resolve()
    return next((folder for folder in whole.parents if folder.name == "docs"), whole).parent


def default_tag(own: Path) -> str:
    """For a file that has no `tag`, which ROCm's docs build does not ask for."""
    return library_root(own).name.lower() or "library"
