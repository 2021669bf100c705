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

from .diagnostics import Diagnostics, Location, ToolError
from .grouping import grouped
from .interrupts import uninterrupted
from .locks import locked
from .text import TextFile

_TEMPORARY = re.compile(r"\.kernelworks-[0-9a-f]{12}\.tmp")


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
        diagnostics = Diagnostics()
        for path in self.written:
            state = "out of date" if path.exists() else "missing"
            diagnostics.error(f"{state}; run again without --check", Location(str(path)))
        for path in self.removed:
            diagnostics.error("stale; run again without --check", Location(str(path)))
        diagnostics.raise_errors()


def write_files(
    files: Mapping[Path, str | bytes],
    *,
    stale: Iterable[Path] = (),
    root: Path | None = None,
    based_on: Mapping[Path, bytes | None] | None = None,
    inputs: Iterable[str | Path] = (),
    replaceable: Callable[[Path], bool] | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Changes:
    """Makes `files` hold the given content, and removes those of `stale` that are not among them.

    A symbolic link is refused in place of a file, and in place of any folder below `root`.
    `based_on` gives what files held when they were read (None if absent); if one has changed
    since, nothing is written. Files are replaced in the order given.

    None of the command's `inputs` is replaced or removed, under any name. Nor is an existing file
    for which `replaceable` is false, unless `force`, the value of `--force`, is set.
    """
    contents = {path: _as_bytes(path, content) for path, content in files.items()}
    removed = tuple(sorted({p for p in stale if p not in contents and os.path.lexists(p)}))
    try:
        _check_targets(contents, removed, root)
        check_not_inputs((*contents, *removed), inputs)
        with contextlib.nullcontext() if dry_run else _turn_to_write(contents, root):
            _check_unchanged(based_on or {})
            changed = {path: data for path, data in contents.items() if not _holds(path, data)}
            if replaceable and not force:
                _check_replaceable((*changed, *removed), replaceable)
            if not dry_run:
                _replace(changed, removed)
    except OSError as error:
        place = Location(str(error.filename2 or error.filename or root or "output"))
        raise ToolError(f"cannot write it: {error.strerror}", place) from None
    return Changes(tuple(changed), removed, tuple(p for p in contents if p not in changed))


def write_file(path: Path, content: str | bytes, **options: Any) -> Changes:
    return write_files({path: content}, **options)


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuses an output that is an input, be it through a link or standard input (`-`)."""
    read = {_identity(0 if str(path) == "-" else path) for path in inputs} - {None}
    diagnostics = Diagnostics()
    for path in outputs:
        if read and _identity(path) in read:
            message = "is an input of this command, and would be lost; name another output"
            diagnostics.error(message, Location(str(path)))
    diagnostics.raise_errors()


def write_back(source: TextFile, edited: str, *, dry_run: bool = False) -> Changes:
    """Saves an edit in the file's own encoding, unless the file has changed since it was read.

    To wait for another run instead of failing, hold `locked(folder)` from before the read.
    """
    path = Path(source.name)
    before = {path: source.encode(source.raw)}
    return write_files({path: source.encode(edited)}, based_on=before, dry_run=dry_run)


def _identity(file: int | str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _check_replaceable(paths: Iterable[Path], replaceable: Callable[[Path], bool]) -> None:
    diagnostics = Diagnostics()
    for path in paths:
        # An empty file, such as `mktemp` makes, holds nothing to lose.
        if path.is_file() and path.stat().st_size and not replaceable(path):
            message = "holds work that this command cannot make again"
            advice = "move it, write somewhere else, or give --force to lose it"
            diagnostics.error(f"{message}; {advice}", Location(str(path)))
    diagnostics.raise_errors()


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


def _check_unchanged(expected: Mapping[Path, bytes | None]) -> None:
    for path, data in expected.items():
        if os.path.lexists(path) if data is None else not _holds(path, data):
            message = "changed while this command ran, so nothing was written; run it again"
            raise ToolError(message, Location(str(path)))


def _check_targets(files: Iterable[Path], removed: Iterable[Path], root: Path | None) -> None:
    diagnostics = Diagnostics()
    for path in files:
        if path.is_symlink():
            message = "is a symbolic link; remove it, or name its target"
            diagnostics.error(message, Location(str(path)))
        elif path.exists() and not path.is_file():
            diagnostics.error("exists and is not a regular file", Location(str(path)))
    for folder in {parent for path in (*files, *removed) for parent in path.parents}:
        if root is not None and root in folder.parents and folder.is_symlink():
            diagnostics.error("is a symbolic link; make it a real folder", Location(str(folder)))
        elif folder.exists() and not folder.is_dir():
            diagnostics.error("is a file, where a folder is needed", Location(str(folder)))
    diagnostics.raise_errors()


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
