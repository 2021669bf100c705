"""The one way that tools change files: all checks first, atomically, and only what differs."""

import contextlib
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .diagnostics import Diagnostics, Location, ToolError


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
    dry_run: bool = False,
) -> Changes:
    """Makes `files` hold the given content, and removes those of `stale` that are not among them.

    A symbolic link is refused in place of a file, and in place of any folder below `root`.
    """
    contents = {
        path: content.encode() if isinstance(content, str) else content
        for path, content in files.items()
    }
    removed = tuple(sorted({p for p in stale if p not in contents and os.path.lexists(p)}))
    try:
        _check_targets(contents, removed, root)
        changed = {path: data for path, data in contents.items() if not _holds(path, data)}
        if not dry_run:
            _replace(changed)
            for path in removed:
                path.unlink()
    except OSError as error:
        place = Location(str(error.filename2 or error.filename or root or "output"))
        raise ToolError(f"cannot write it: {error.strerror}", place) from None
    return Changes(tuple(changed), removed, tuple(p for p in contents if p not in changed))


def write_file(path: Path, content: str | bytes, *, dry_run: bool = False) -> Changes:
    return write_files({path: content}, dry_run=dry_run)


def _check_targets(files: Iterable[Path], removed: Iterable[Path], root: Path | None) -> None:
    diagnostics = Diagnostics()
    for path in files:
        if path.is_symlink():
            diagnostics.error(
                "is a symbolic link; remove it, or name its target", Location(str(path))
            )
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


def _replace(files: Mapping[Path, bytes]) -> None:
    """Stages every file before renaming any, so that a full disk changes nothing."""
    staged: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary = path.with_name(f".kernelworks-{os.urandom(6).hex()}.tmp")
            try:
                with open(temporary, "xb") as file:
                    staged[path] = temporary
                    file.write(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
            # Users' own modes survive; the read-only modes of other generators do not.
            if path.exists() and (mode := stat.S_IMODE(path.stat().st_mode)) & stat.S_IWUSR:
                temporary.chmod(mode)
        for path, temporary in staged.items():
            temporary.replace(path)
    finally:
        for temporary in staged.values():
            with contextlib.suppress(FileNotFoundError):
                temporary.unlink()
