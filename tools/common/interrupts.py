"""Ctrl-C, SIGTERM and a lost terminal all unwind the stack, so that cleanup runs."""

import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_SPARE_BYTES = 8 << 20

# One list for each open `uninterrupted` block, of the signals that arrived in it.
_postponed: list[list[int]] = []


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int):
        self.number = number


def _interrupt(number: int, _frame: object = None) -> None:
    if not _postponed:
        raise Interrupted(number)
    _postponed[-1].append(number)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Lets a short step finish before a signal takes effect."""
    _postponed.append([])
    try:
        yield
    finally:
        for number in _postponed.pop():
            _interrupt(number)


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """Ends the program with one line, and the status that a shell gives the signal."""
    # A signal that the parent ignores, as `nohup` does, stays ignored.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    earlier = {number: signal.signal(number, _interrupt) for number in heeded}
    try:
        yield
    except KeyboardInterrupt as stop:
        if sys.stderr:
            with suppress(OSError):
                print("interrupted", file=sys.stderr)
        sys.exit(128 + getattr(stop, "number", signal.SIGINT))
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def memory_watch() -> Iterator[None]:
    """Under `ulimit -v`, raises MemoryError a little early.

    With not one byte left, CPython cannot unwind the stack, and loops for ever.
    """
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)

    def check(_number: int, _frame: object) -> None:
        with suppress(OSError), open("/proc/self/statm", "rb") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
            if used > limit - _SPARE_BYTES and not _postponed:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                raise MemoryError

    if limit != resource.RLIM_INFINITY:
        signal.signal(signal.SIGVTALRM, check)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
