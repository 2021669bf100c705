"""Finds the YAML files that libraries keep in a working copy."""

import re
from pathlib import Path

OWN_YAML = "docs/data/reference/precision-support.yaml"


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
