"""`kernelworks bench`: turns flags into requests, and prints what comes of them."""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

from ..common.command import Parser, note, positive_int, run
from ..common.diagnostics import Diagnostics, ToolError, did_you_mean, printable
from ..common.output import Format, format_table, print_rows
from ..common.results import LONGEST_US, SHORTEST_US
from . import commands
from .analysis.comparison import Allowance
from .analysis.curves import AGGREGATES
from .analysis.series import Measure
from .analysis.units import rate_of
from .model import request as model_request
from .model.run import model
from .operators import request as operator_flags
from .outcome import Outcome
from .report import figures, page
from .sweeps import flags as sweep_flags
from .sweeps.plan import SweepRequest
from .sweeps.run import sweep

Request = TypeVar("Request")

_BASELINE = "a benchmark, implementation, kernel or PARAMETER=VALUE"
_FORMATS = (
    "our results, an attention log, or a file of the CATLASS tuner, Google Benchmark, nvbench, "
    "pytest-benchmark, cutlass_profiler or Triton's perf_report"
)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(
        prog="kernelworks bench", description="Runs, plots, compares and reports kernel benchmarks."
    )
    for add in (
        _add_sweep,
        _add_op,
        _add_model,
        _add_plot,
        _add_speedups,
        _add_compare,
        _add_report,
    ):
        add(parser)
    run(parser, arguments)


def _printing(command: Callable[[Request, Diagnostics], Outcome]) -> Callable[[Request], int]:
    def handle(request: Request) -> int:
        diagnostics = Diagnostics()
        outcome = command(request, diagnostics)
        if outcome.text:
            print(outcome.text)
        elif outcome.tables and getattr(request, "format", None) is Format.JSON:
            print_rows([row for table in outcome.tables for row in table.rows], Format.JSON)
        elif outcome.tables:
            parts = ([*t.above, format_table(t.for_reading()), *t.below] for t in outcome.tables)
            print("\n\n".join("\n".join(lines) for lines in parts))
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

    return handle


def _add_sweep(parser: Parser) -> None:
    summary = "time our kernels against other libraries, and write a report"
    description = f"{summary}\n\nNaming an operation, as --gemm does, leaves the others out."
    sweep_flags.add_flags(
        parser.add_command(
            "sweep", _printing(sweep), summary, SweepRequest, description=description
        )
    )


def _add_op(parser: Parser) -> None:
    def run_operators(request: operator_flags.OperatorRequest, diagnostics: Diagnostics) -> Outcome:
        from .operators import run

        return run.run_operators(request, diagnostics)

    summary = "verify and time a Python function, against its entry in an operator list"
    request = operator_flags.OperatorRequest
    operator_flags.add_flags(parser.add_command("op", _printing(run_operators), summary, request))


def _add_model(parser: Parser) -> None:
    summary = "time a Hugging Face model's prefill and decoding, as it comes and on our kernels"
    model_request.add_flags(
        parser.add_command("model", _printing(model), summary, model_request.ModelRequest)
    )


def _add_plot(parser: Parser) -> None:
    summary = "draw time, throughput or speedup along an axis; for attention, against sparsity"
    command = parser.add_command("plot", _printing(commands.plot), summary, commands.PlotRequest)
    _add_files(command)
    add = command.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default="benchmark.png",
        metavar="FILE",
        help="the suffix picks the format (default: %(default)s)",
    )
    add("--title", help="the plot's title")
    add(
        "--dpi",
        type=_number(10, 1200),
        default=figures.DEFAULT_DPI,
        help="dots per inch (default: %(default)s)",
    )
    add("--colorblind", action="store_true", help="use colour-blind-safe colours")
    add("--no-ideal", dest="ideal", action="store_false", help="leave out the 1 / (1 - p) curve")
    _add_curve_flags(command)
    command.add_force()


def _add_speedups(parser: Parser) -> None:
    handler, summary = _printing(commands.speedups), "print the plotted numbers"
    command = parser.add_command("speedups", handler, summary, commands.CurveRequest)
    _add_files(command)
    _add_curve_flags(command)
    command.add_format()


def _add_compare(parser: Parser) -> None:
    summary = "compare two runs case by case; exit 1 on a regression, or on what cannot be judged"
    handler = _printing(commands.compare)
    command = parser.add_command("compare", handler, summary, commands.CompareRequest)
    add = command.add_argument
    add("old", metavar="OLD", help=_FORMATS)
    add("new", metavar="NEW", help="likewise")
    add(
        "--threshold",
        type=_percentage,
        default="10",
        metavar="PERCENT",
        help="the slowdown of a median that is tolerated (default: %(default)s%%)",
    )
    add(
        "--alpha",
        type=_number(1e-12, 0.5),
        default=0.05,
        help="the rank test's significance level (default: %(default)s)",
    )
    add(
        "--allow",
        type=_words(*(each.value for each in Allowance)),
        action="extend",
        default=[],
        metavar="WHAT,...",
        help="pass what was not judged: removed (cases that the new file lacks), noisy (those too "
        "scattered to judge) or other-machine",
    )
    # Both always fail.
    add("--fail-on", type=_words("noisy", "removed"), help=argparse.SUPPRESS)
    _add_hints(command)
    command.add_format("markdown")


def _add_report(parser: Parser) -> None:
    handler, summary = _printing(commands.report), "write one self-contained HTML page"
    command = parser.add_command("report", handler, summary, commands.ReportRequest)
    _add_files(command)
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        default="report.html",
        metavar="FILE",
        help="the page (default: %(default)s)",
    )
    command.add_argument("--title", default=page.DEFAULT_TITLE, help="the page's title")
    command.add_argument(
        "--fact",
        dest="facts",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="what the file does not record, such as commit, date, gpu or triton_version",
    )
    command.add_argument(
        "--peak",
        dest="peaks",
        type=_peak,
        action="append",
        default=[],
        metavar="RATE",
        help="the machine's peak, such as 756TFLOPS or 3000GB/s, if the file has none",
    )
    command.add_argument("--baseline", metavar="NAME", help=f"adds speedups over {_BASELINE}")
    _add_view_flags(command)
    command.add_force()


def _add_files(command: Parser) -> None:
    command.add_argument(
        "files", nargs="*", metavar="FILE", help=f"{_FORMATS} (default: standard input)"
    )
    _add_hints(command)


def _add_hints(command: Parser) -> None:
    command.add_argument(
        "--peer",
        dest="peers",
        action="append",
        default=[],
        metavar="NAME",
        help="an implementation, such as a cuBLAS column, that is shown but never fails",
    )
    add = command.add_argument_group("what Triton's CSV may not say").add_argument
    add("--unit", help="of its numbers, such as ms, TFLOPS or GB/s")
    add("--better", choices=("higher", "lower"), help="for a unit that is no time and no rate")
    add(
        "--axes",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="NAMES",
        help="the columns that are no measurements, such as M,N,K",
    )


def _add_view_flags(command: Parser) -> None:
    add = command.add_argument
    add("--x", metavar="PARAMETER", help="the axis (default: the number with the most values)")
    add("--y", choices=tuple(map(str, Measure)), help="(default: speedup, if there is a baseline)")
    add("--counter", metavar="NAME", help="the Google Benchmark counter that is the throughput")
    add(
        "--where",
        type=_assignment,
        action="append",
        default=[],
        metavar="PARAMETER=VALUE",
        help="keep only these cases",
    )


def _add_curve_flags(command: Parser) -> None:
    command.add_argument(
        "--operation",
        metavar="NAME",
        help="such as gemm, or a benchmark such as BM_tile* (default: attention, if we timed it)",
    )
    _add_view_flags(command)
    scale = command.add_mutually_exclusive_group()
    scale.add_argument(
        "--baseline",
        dest="baselines",
        metavar="BASELINE",
        type=_baseline,
        action="append",
        default=[],
        help=f"{_BASELINE}, or a file. For attention, the dense time: reference (default), self or "
        "sdpa, each at sparsity 0; or [B,N,S,D=]MICROSECONDS, once for each shape",
    )
    scale.add_argument("--latency", action="store_true", help="times, which need no baseline")
    command.add_argument(
        "--aggregate", choices=tuple(AGGREGATES), help="merge repeated runs (default: a line each)"
    )


def _number(least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"expected {least:g} to {most:g}, not '{text}'")
        return value

    return parse


def _percentage(text: str) -> float:
    value = _number(0, 10_000)(text.removesuffix("%"))
    if 0 < value < 1 and not text.endswith("%"):
        raise argparse.ArgumentTypeError(
            f"'{text}' is ambiguous; write {value * 100:g}% or {text}%"
        )
    return value / 100


def _words(*choices: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for word in (words := text.split(",")):
            if word not in choices:
                hint = did_you_mean(word, choices)
                raise argparse.ArgumentTypeError(f"unknown value '{word}'{hint}")
        return words

    return parse


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    return name, value


def _peak(text: str) -> tuple[str, str, float]:
    unit = text.lstrip("0123456789. ")
    if not (rate := rate_of(unit)):
        raise argparse.ArgumentTypeError(
            f"expected a rate like 756TFLOPS or 3000GB/s, not '{text}'"
        )
    return text, rate[0], rate[1] * _number(1e-9, 1e12)(text.removesuffix(unit))


def _baseline(text: str) -> str | tuple[tuple[int, ...], float]:
    if text.strip("0123456789,.=eE+- ") or text[:1].isalpha():
        return text
    shape, _, time = text.rpartition("=")
    sides = tuple(map(positive_int, shape.split(","))) if shape else ()
    if len(sides) not in (0, 4):
        raise argparse.ArgumentTypeError(f"expected B,N,S,D=MICROSECONDS, not '{text}'")
    return sides, _number(SHORTEST_US, LONGEST_US)(time)
