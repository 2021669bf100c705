"""Runs kernels in a child process, so that a crash becomes a verdict."""

import faulthandler
import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from ...common.diagnostics import ToolError

Step = TypeVar("Step")
Verdict = TypeVar("Verdict")

_PATIENCE_SECONDS = 300


def isolated(
    steps: Sequence[Step], judge: Callable[[Step], Verdict], crashed: Callable[[Step, str], Verdict]
) -> Iterator[tuple[Step, Verdict]]:
    """Each step's verdict. After a crash a new child goes on, from this process's state."""
    context, done = multiprocessing.get_context("fork"), 0
    while done < len(steps):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(steps[done:], judge, sender))
        child.start()
        sender.close()
        try:
            while done < len(steps) and receiver.poll(_PATIENCE_SECONDS):
                verdict = receiver.recv()
                if isinstance(verdict, list):
                    raise ToolError(verdict)
                yield steps[done], verdict
                done += 1
            cause = f"it did not end within {_PATIENCE_SECONDS} seconds"
        except EOFError:
            child.join()
            cause = _cause(child.exitcode or 0)
        finally:
            child.kill()
            child.join()
            receiver.close()
        if done < len(steps):
            yield steps[done], crashed(steps[done], cause)
            done += 1


def _serve(steps: Sequence[Any], judge: Callable[[Any], Any], sender: Any) -> None:
    faulthandler.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        for step in steps:
            sender.send(judge(step))
    except ToolError as error:
        sender.send(list(error.diagnostics))


def _cause(status: int) -> str:
    if status >= 0:
        return "it ended the process"
    if -status not in (signal.SIGSEGV, signal.SIGBUS):
        return f"it crashed with {signal.Signals(-status).name}"
    return "it touched memory outside its tensors, or an address that is not aligned as it assumes"
