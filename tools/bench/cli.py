"""The flags of `kernelworks bench`."""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from ..common.command import Parser, positive_int, run
from ..common.diagnostics import did_you_mean
from . import commands, figures, report, sweep, sweep_plan
from .curves import AGGREGATES, BASELINE_SOURCES
from .results import LONGEST_US, SHORTEST_US


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(
        prog="kernelworks bench", description="Runs, plots, compares and reports kernel benchmarks."
    )
    for add in (_add_sweep, _add_plot, _add_speedups, _add_compare, _add_report):
        add(parser)
    run(parser, arguments)


def _add_sweep(parser: Parser) -> None:
    summary = "time GEMM and attention against OpenBLAS and PyTorch, and write a report"
    description = f"{summary}\n\n--gemm or --attention alone leaves the other out."
    sweep_plan.add_flags(parser.add_command("sweep", sweep.sweep, summary, description=description))


def _add_plot(parser: Parser) -> None:
    command = parser.add_command("plot", commands.plot, "draw speedup against sparsity")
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
    add(
        "--operation",
        choices=("attention", "gemm"),
        help="which results to draw (default: attention, if there are any)",
    )
    _add_curve_flags(command)


def _add_speedups(parser: Parser) -> None:
    command = parser.add_command("speedups", commands.speedups, "print the plotted numbers")
    _add_files(command)
    _add_curve_flags(command)
    command.add_format()


def _add_compare(parser: Parser) -> None:
    command = parser.add_command(
        "compare", commands.compare, "compare two runs case by case; exit 1 on a regression"
    )
    add = command.add_argument
    add("old", metavar="OLD", help="result JSON, an attention log or a tuner CSV")
    add("new", metavar="NEW", help="likewise")
    add(
        "--threshold",
        type=_percentage,
        default=10,
        metavar="PERCENT",
        help="the slowdown of a median that is tolerated (default: %(default)s%%)",
    )
    add(
        "--alpha",
        type=_number(1e-12, 0.5),
        default=0.05,
        help="the rank test's significance level (default: %(default)s)",
    )
    command.add_format()


def _add_report(parser: Parser) -> None:
    command = parser.add_command("report", commands.report, "write one self-contained HTML page")
    _add_files(command)
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        default="report.html",
        metavar="FILE",
        help="the page (default: %(default)s)",
    )
    command.add_argument("--title", default=report.DEFAULT_TITLE, help="the page's title")


def _add_files(command: Parser) -> None:
    command.add_argument(
        "files", nargs="*", metavar="FILE", help="logs or result files (default: standard input)"
    )


def _add_curve_flags(command: Parser) -> None:
    scale = command.add_mutually_exclusive_group()
    scale.add_argument(
        "--baseline",
        type=_baseline,
        action="append",
        default=[],
        help="the dense time: reference (default), self or sdpa, each at sparsity 0; "
        "or [B,N,S,D=]MICROSECONDS, once for each shape",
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
    return value


def _baseline(text: str) -> str | tuple[tuple[int, ...], float]:
    if text in BASELINE_SOURCES:
        return text
    if text[:1].isalpha():
        hint = did_you_mean(text, BASELINE_SOURCES)
        raise argparse.ArgumentTypeError(f"unknown baseline '{text}'{hint}")
    shape, _, time = text.rpartition("=")
    sides = tuple(map(positive_int, shape.split(","))) if shape else ()
    if len(sides) not in (0, 4):
        raise argparse.ArgumentTypeError(f"expected B,N,S,D=MICROSECONDS, not '{text}'")
    return sides, _number(SHORTEST_US, LONGEST_US)(time)
