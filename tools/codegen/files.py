"""Reads the inputs of any codegen command, and writes what it generates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..common.diagnostics import Diagnostics, UsageError
from ..common.text import TextFile, read_text
from ..common.writer import Changes, write_files
from .ownership import is_generated, is_outputs_list, marked
from .requests import Output

MAX_INPUT_BYTES = 32 << 20

Content = TypeVar("Content")


@dataclass(frozen=True)
class Generated:
    """Paths start at the output folder. `for_reading` are the files that no build should use."""

    files: Mapping[Path, str]
    summary: str
    inputs: Sequence[str | None]
    stale: Sequence[Path] = ()
    for_reading: Sequence[Path] = ()

    def outputs_list(self, folder: Path) -> str:
        """The files that a build should depend on, as a CMake list."""
        paths = ((folder / path).as_posix() for path in self.files if path not in self.for_reading)
        return "".join(f"{path};" for path in sorted(paths))


def load(
    path: str | None, read: Callable[[TextFile, Diagnostics], Content], diagnostics: Diagnostics
) -> Content | None:
    """Reads a file, if there is one. An unreadable file does not hide the others' errors."""
    if path is not None:
        with diagnostics.collecting():
            return read(read_text(path, MAX_INPUT_BYTES), diagnostics)
    return None


def write_generated(generated: Generated, output: Output) -> Changes:
    folder = output.output_dir
    files = {folder / path: marked(path, text) for path, text in generated.files.items()}
    stale = [folder / path for path in generated.stale]
    list_path = None
    if output.outputs_list is not None and output.outputs_list != "-":
        list_path = Path(output.outputs_list)
        if list_path.resolve() in {path.resolve() for path in (*files, *stale)}:
            raise UsageError(f"--outputs-list names the generated file {list_path}; choose another")
        files[list_path] = generated.outputs_list(folder)
    return write_files(
        files,
        stale=stale,
        root=folder,
        inputs=filter(None, generated.inputs),
        replaceable=lambda path: is_outputs_list(path) if path == list_path else is_generated(path),
        force=output.force,
        dry_run=not output.writes,
    )
