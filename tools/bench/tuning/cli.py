"""Finds the fastest kernels for a program's calls, and for sizes between and beyond those.

  kernelworks tune -o tuned.yaml -- python serve.py
  KERNELWORKS_SELECTION=tuned.yaml python serve.py

Ctrl-C first ends the program, and then the tuning, which keeps what it has.
"""

import functools
import sys
from collections.abc import Sequence

from ...common.command import Parser, run
from ..cli import handle
from .run import Request, tune_or_cover


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    end = words.index("--") if "--" in words else len(words)
    usage = "%(prog)s [TRACE ...] (-o FILE | --coverage FILE) [flags] [-- PROGRAM ...]"
    top = Parser(prog="kernelworks")
    handler = functools.partial(handle, tune_or_cover)
    parser = top.add_command("tune", handler, "", Request, usage=usage, description=__doc__)
    parser.set_defaults(program=words[end + 1 :])
    run(top, ["tune", *words[:end]])
