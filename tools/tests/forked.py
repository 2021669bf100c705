"""Runs `kernelworks` in a forked process: real descriptors and signals, at no cost of imports."""

import os
import signal
import sys
import tempfile
import threading
import traceback

from ..cli import main
from ..common.tests.plugin import Result

_NAMES = ("stdin", "stdout", "stderr")


def run_forked(words, prepare=lambda: None):
    """`prepare` runs in the child, whose outputs are pipes, before its streams are opened."""
    pipes = [os.pipe(), os.pipe()]
    if not (child := os.fork()):
        os._exit(_child(words, prepare, pipes))
    texts = ["", ""]

    def drain(index):
        os.close(pipes[index][1])
        with open(pipes[index][0], encoding="utf-8", errors="backslashreplace") as pipe:
            texts[index] = pipe.read()

    reader = threading.Thread(target=drain, args=[1])
    reader.start()
    drain(0)
    reader.join()
    return Result(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), *texts)


def _child(words, prepare, pipes):
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number, (_, end) in enumerate(pipes, 1):
            os.dup2(end, number)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # Finding this folder takes a write, which a test may be about to forbid.
        tempfile.gettempdir()
        prepare()
        for number, name in enumerate(_NAMES):
            setattr(sys, name, _stream(number))
        main(words)
    except SystemExit as stop:
        try:
            # As the interpreter does at exit.
            sys.stdout.flush()
            sys.stderr.flush()
        except OSError:
            return 120
        return stop.code or 0
    except BaseException:
        os.write(pipes[1][1], traceback.format_exc().encode(errors="replace"))
    return 99


def _stream(number):
    try:
        return open(number, "w" if number else "r", closefd=False)
    except OSError:
        return None
