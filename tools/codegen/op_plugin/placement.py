"""Where generated files go, and which files of an earlier run they make stale."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...common.diagnostics import Location, ToolError
from .render import ADAPTERS, BANNER, DISPATCHERS, FOR_READING

OPERATORS_FILE = "op_plugin_functions.yaml"
DERIVATIVES_FILE = "derivatives.yaml"

_SOURCE = re.compile(rf"({DISPATCHERS}|{ADAPTERS})(?:_[0-9]+|Everything)?\.cpp")


def is_generated_source(name: str) -> bool:
    return bool(_SOURCE.fullmatch(name))


def place_in_tree(name: str, tag: str) -> Path:
    """Where an op-plugin checkout keeps the file."""
    if name.endswith(".yaml"):
        return Path("op_plugin", "config", tag.replace(".", "r"), name)
    return Path("op_plugin/ops/opapi" if name.startswith(ADAPTERS) else "op_plugin", name)


def stale_sources(paths: Iterable[Path]) -> list[Path]:
    """Sources of the kinds being written, from any layout, in the folders being written."""
    sources = [(path.parent, match[1]) for path in paths if (match := _SOURCE.fullmatch(path.name))]
    stems = {stem for _, stem in sources}
    return [
        path
        for folder in {folder for folder, _ in sources}
        if folder.is_dir()
        for path in folder.iterdir()
        if (match := _SOURCE.fullmatch(path.name)) and match[1] in stems and not path.is_dir()
    ]


def is_our_yaml(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(200).strip() == f"# {BANNER}".encode()


def outputs_list(files: Mapping[Path, str]) -> str:
    """The files that a build should depend on, as a CMake list."""
    paths = sorted(path.as_posix() for path in files if not path.name.endswith(FOR_READING))
    return "".join(f"{path};" for path in paths)


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[str]) -> None:
    """A filtered file has its source's name, so one wrong folder would destroy the source."""
    sources = [Path(name) for name in inputs if name != "-"]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise ToolError(
                "this input would be overwritten; choose another output folder",
                Location(str(output)),
            )
