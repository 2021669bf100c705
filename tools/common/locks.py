"""Makes runs that write to one folder take turns."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_held: set[str] = set()


@contextmanager
def locked(folder: Path) -> Iterator[bool]:
    """Waits for other runs to leave `folder`. Yields False where there can be no lock.

    The lock is on the folder itself, so it needs no file, and ends with a killed process.
    """
    name = os.path.realpath(folder)
    if name in _held:
        yield True
        return
    descriptor = None
    try:
        # Some network file systems cannot lock a folder.
        with suppress(OSError):
            descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            _held.add(name)
        yield name in _held
    finally:
        _held.discard(name)
        if descriptor is not None:
            os.close(descriptor)
