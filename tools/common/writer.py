"""The one way that tools change files: all checks first, atomically, and only what differs."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absl import logging

from .diagnostics import Diagnostic, Location, ToolError
from .grouping import grouped
from .interrupts import uninterrupted
from .locks import locked
from .text import TextFile

_TEMPORARY = re.compile(r"\.kernelworks-[0-9a-f]{12}\.tmp")
_NOT_OURS = (
    "holds work that this command cannot make again; move it, write somewhere else, or give "
    "--force to lose it"
)


@dataclass(frozen=True)
class Changes:
    written: tuple[Path, ...]
    removed: tuple[Path, ...]
    unchanged: tuple[Path, ...]

    def __bool__(self) -> bool:
        return bool(self.written or self.removed)

    def __str__(self) -> str:
        return (
            f"{len(self.written)} written, {len(self.unchanged)} unchanged, "
            f"{len(self.removed)} removed"
        )

    def raise_if_any(self) -> None:
        """The verdict of `--check`: an error for each file that a real run would touch."""
        states = {path: "out of date" if path.exists() else "missing" for path in self.written}
        states |= dict.fromkeys(self.removed, "stale")
        _refuse((path, f"{state}; run again without --check") for path, state in states.items())


def write_files(
    files: Mapping[Path, str | bytes],
    *,
    stale: Iterable[Path] = (),
    root: Path | None = None,
    inputs: Iterable[str | Path] = (),
    replaceable: Callable[[Path], bool] | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Changes:
    """Makes `files` hold the given content, and removes those of `stale` that are not among them.

    A symbolic link is refused in place of a file, and in place of any folder below `root`.
    Files are replaced in the order given.

    None of the command's `inputs` is replaced or removed, under any name. Nor is an existing file
    for which `replaceable` is false, unless `force`, the value of `--force`, is set.
    """
    contents = {path: _as_bytes(path, content) for path, content in files.items()}
    removed = tuple(sorted({p for p in stale if p not in contents and os.path.lexists(p)}))
    try:
        _refuse(_obstacles(contents, removed, root, inputs))
        with contextlib.nullcontext() if dry_run else _turn_to_write(contents, root):
            changed = {path: data for path, data in contents.items() if not _holds(path, data)}
            if replaceable and not force:
                # An empty file, such as `mktemp` makes, holds nothing to lose.
                full = (p for p in (*changed, *removed) if p.is_file() and p.stat().st_size)
                _refuse((path, _NOT_OURS) for path in full if not replaceable(path))
            if not dry_run:
                _replace(changed, removed)
    except OSError as error:
        place = Location(str(error.filename2 or error.filename or root or "output"))
        raise ToolError(f"cannot write it: {error.strerror}", place) from None
    return Changes(tuple(changed), removed, tuple(p for p in contents if p not in changed))


def write_file(path: Path, content: str | bytes, **options: Any) -> Changes:
    return write_files({path: content}, **options)


def write_back(source: TextFile, edited: str) -> Changes:
    """Saves an edit in the file's own encoding, unless the file has changed since it was read.

    To wait for another run instead of failing, hold `locked(folder)` from before the read.
    """
    path = Path(source.name)
    with locked(path.parent):
        if not _holds(path, source.encode(source.raw)):
            message = "changed while this command ran, so nothing was written; run it again"
            raise ToolError(message, Location(source.name))
        return write_file(path, source.encode(edited))


def _refuse(problems: Iterable[tuple[Path, str]]) -> None:
    if errors := [Diagnostic(problem, Location(str(path))) for path, problem in sorted(problems)]:
        raise ToolError(errors)


def _obstacles(
    files: Iterable[Path], removed: Iterable[Path], root: Path | None, inputs: Iterable[str | Path]
) -> Iterator[tuple[Path, str]]:
    for path in files:
        if path.is_symlink():
            yield path, "is a symbolic link; remove it, or name its target"
        elif path.exists() and not path.is_file():
            yield path, "exists and is not a regular file"
    for folder in {parent for path in (*files, *removed) for parent in path.parents}:
        if root is not None and root in folder.parents and folder.is_symlink():
            yield folder, "is a symbolic link; make it a real folder"
        elif folder.exists() and not folder.is_dir():
            yield folder, "is a file, where a folder is needed"
    # An output may be an input through a link, or through standard input.
    read = {_identity(0 if str(path) == "-" else path) for path in inputs} - {None}
    for path in (*files, *removed):
        if read and _identity(path) in read:
            yield path, "is an input of this command, and would be lost; name another output"


def _identity(file: int | str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _as_bytes(path: Path, content: str | bytes) -> bytes:
    try:
        # A path that is not UTF-8 keeps its bytes, so that it still names its file.
        return content.encode(errors="surrogateescape") if isinstance(content, str) else content
    except UnicodeEncodeError as error:
        half = ascii(error.object[error.start])
        message = f"cannot write it: the input holds {half}, which is half of a character"
        raise ToolError(message, Location(str(path))) from None


@contextlib.contextmanager
def _turn_to_write(files: Iterable[Path], root: Path | None) -> Iterator[None]:
    folders = {path.parent for path in files}
    guarded = grouped(folders, lambda folder: root if root and root in folder.parents else folder)
    with contextlib.ExitStack() as locks:
        # Every run takes them in one order, so that two cannot wait for each other.
        for guard in sorted(guarded, key=os.path.realpath):
            guard.mkdir(parents=True, exist_ok=True)
            if locks.enter_context(locked(guard)):
                _remove_leftovers(guarded[guard])
        yield


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _replace(files: Mapping[Path, bytes], removed: Iterable[Path]) -> None:
    """Stages every file before renaming any, so that a full disk changes nothing."""
    staged: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = temporary = path.with_name(f".kernelworks-{os.urandom(6).hex()}.tmp")
            try:
                with open(temporary, "xb") as file:
                    file.write(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
            # Users' own modes survive; the read-only modes of other generators do not.
            if path.exists() and (mode := stat.S_IMODE(path.stat().st_mode)) & stat.S_IWUSR:
                temporary.chmod(mode)
        with uninterrupted():
            for path, temporary in staged.items():
                temporary.replace(path)
                logging.info("wrote %s", path)
            for path in removed:
                path.unlink(missing_ok=True)
                logging.info("removed %s", path)
    finally:
        with uninterrupted():
            for temporary in staged.values():
                with contextlib.suppress(OSError):
                    temporary.unlink()


def _remove_leftovers(folders: Iterable[Path]) -> None:
    """Under the lock, a temporary file can only be that of a run that was killed."""
    for folder in folders:
        with contextlib.suppress(OSError):
            for name in filter(_TEMPORARY.fullmatch, os.listdir(folder)):
                (folder / name).unlink()
