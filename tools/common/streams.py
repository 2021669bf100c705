"""Standard streams on which printing cannot fail, so that no reader can cut a command short."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class Outlet(io.RawIOBase):
    """Passes bytes on. After a failure it remembers the cause and drops the rest."""

    def __init__(self, stream: TextIO):
        self._stream = stream
        self.failure: OSError | None = None

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, data: Any) -> int:
        try:
            # Under PYTHONUNBUFFERED, a write may take only a part.
            rest = memoryview(data)
            while rest:
                rest = rest[self._stream.buffer.write(rest) or 0 :]
            self._stream.flush()
        except OSError as error:
            self.failure = error
            # Otherwise the interpreter meets the same error at exit, and changes the status.
            _point_at_nothing(self.fileno())
        return len(data)


@contextmanager
def guarded_streams() -> Iterator[Outlet]:
    """Makes both outputs UTF-8 and infallible. Yields the outlet of standard output."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            # The next file opened would otherwise become the stream. Reading stays an error.
            _point_at_nothing(number)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))
    results = Outlet(sys.stdout)
    at_once = results.isatty() or getattr(sys.stdout, "write_through", False)
    out, err = _text(results, at_once), _text(Outlet(sys.stderr), True)
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield results
        finally:
            out.flush()
            err.flush()


def _text(outlet: Outlet, line_buffering: bool) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(outlet),
        encoding="utf-8",
        errors="backslashreplace",
        line_buffering=line_buffering,
        write_through=True,
    )


def _point_at_nothing(descriptor: int) -> None:
    if (nothing := os.open(os.devnull, os.O_WRONLY)) != descriptor:
        os.dup2(nothing, descriptor)
        os.close(nothing)
    os.set_inheritable(descriptor, True)
