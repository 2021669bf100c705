"""Finds the fastest kernels for a program's calls, and for sizes between and beyond those.

  kernelworks tune -o tuned.yaml -- python serve.py
  KERNELWORKS_SELECTION=tuned.yaml python serve.py

Ctrl-C first ends the program, and then the tuning, which keeps what it has.
"""

import sys
from collections.abc import Sequence

from tqdm import tqdm

from ...common.command import Parser, note, run
from ...common.diagnostics import Diagnostics, ToolError, UsageError
from ...common.output import Format, print_rows
from .run import Request, coverage, tune

_BAR = "tuning: {percentage:3.0f}% of the time|{bar}|"


def _handle(request: Request) -> int:
    diagnostics = Diagnostics()
    if bool(request.output) == bool(request.coverage):
        raise UsageError("give either -o or --coverage")
    if not (request.traces or request.program):
        raise UsageError("give a trace, or a program after --")
    if request.coverage:
        report = coverage(request, diagnostics)
    else:
        # The delay keeps it from the program's own output.
        with tqdm(total=1, bar_format=_BAR, leave=False, disable=None, delay=0.1) as bar:
            report = tune(request, diagnostics, lambda spent: bar.update(min(spent, 1) - bar.n))
    if report.rows:
        print_rows(report.rows, request.format)
    for line in report.summary:
        note(line) if request.format is Format.JSON else print(line)
    if diagnostics.has_errors:
        note(str(ToolError(diagnostics.found)))
    else:
        diagnostics.flush()
    if report.interruption:
        raise report.interruption
    return int(diagnostics.has_errors)


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    end = words.index("--") if "--" in words else len(words)
    usage = "%(prog)s [TRACE ...] (-o FILE | --coverage FILE) [flags] [-- PROGRAM ...]"
    top = Parser(prog="kernelworks")
    parser = top.add_command("tune", _handle, "", Request, usage=usage, description=__doc__)
    parser.set_defaults(program=words[end + 1 :])
    run(top, ["tune", *words[:end]])
