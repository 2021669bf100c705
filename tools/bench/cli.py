"""`kernelworks bench`: runs a command, and prints what comes of it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..common.command import Parser, note, run
from ..common.diagnostics import Diagnostics, ToolError, printable
from ..common.output import Format, print_rows
from .commands.compare import CompareRequest, compare
from .commands.plot import PlotRequest, SpeedupsRequest, plot, speedups
from .commands.report import ReportRequest, report
from .model.request import ModelRequest
from .model.run import model
from .operators.request import OperatorRequest
from .outcome import Outcome
from .sweeps import flags as sweep_flags
from .sweeps.plan import SweepRequest
from .sweeps.run import sweep

Command = Callable[[Any, Diagnostics], Outcome]


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(
        prog="kernelworks bench", description="Runs, plots, compares and reports kernel benchmarks."
    )

    def add(name: str, command: Command, request: type, summary: str, more: str = "") -> Parser:
        handler, description = functools.partial(handle, command), f"{summary}\n\n{more}"
        return parser.add_command(name, handler, summary, request, description=description.strip())

    summary = "time our kernels against other libraries, and write a report"
    more = "Naming an operation, as --gemm does, leaves the others out."
    sweep_flags.add_flags(add("sweep", sweep, SweepRequest, summary, more))
    summary = "verify and time a Python function, against its entry in an operator list"
    add("op", _op, OperatorRequest, summary)
    summary = "time a Hugging Face model's prefill and decoding, as it comes and on our kernels"
    add("model", model, ModelRequest, summary)
    summary = "draw time, throughput or speedup along an axis; for attention, against sparsity"
    add("plot", plot, PlotRequest, summary)
    add("speedups", speedups, SpeedupsRequest, "print the plotted numbers")
    summary = "compare two runs case by case; exit 1 on a regression, or on what cannot be judged"
    add("compare", compare, CompareRequest, summary)
    add("report", report, ReportRequest, "write one self-contained HTML page")
    run(parser, arguments)


def _op(request: OperatorRequest, diagnostics: Diagnostics) -> Outcome:
    from .operators.run import run_operators

    return run_operators(request, diagnostics)


def handle(command: Command, request: Any) -> int:
    diagnostics = Diagnostics()
    outcome = command(request, diagnostics)
    if outcome.rows is not None and request.format is Format.JSON:
        print_rows(outcome.rows, Format.JSON)
    elif outcome.text:
        print(outcome.text)
    # The errors of a sweep or a gate come after the tables of the cases that went well.
    if diagnostics.has_errors:
        note(str(ToolError(diagnostics.found)))
    else:
        diagnostics.flush()
    for line in outcome.notes:
        note(printable(line))
    if outcome.interruption:
        raise outcome.interruption
    return int(outcome.failed or diagnostics.has_errors)
