"""Makes runs that write to one folder take turns."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from absl import logging

from .diagnostics import Location, ToolError

MAX_WAIT_SECONDS = 600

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
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        descriptor = None
    try:
        if descriptor is not None and _acquire(descriptor, folder):
            _held.add(name)
        yield name in _held
    finally:
        _held.discard(name)
        if descriptor is not None:
            os.close(descriptor)


def _acquire(descriptor: int, folder: Path) -> bool:
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logging.log_every_n_seconds(logging.INFO, "waiting for another run in %s", 5, folder)
            time.sleep(0.02)
        except OSError:
            # Some network file systems cannot lock a folder.
            return False
        else:
            return True
    message = f"another program has kept this folder locked for {MAX_WAIT_SECONDS} s; try again"
    raise ToolError(message, Location(str(folder)))
