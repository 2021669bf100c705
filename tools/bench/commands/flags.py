"""The flags of the commands that read stored results."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ...common.command import Parser, number_from, positive_int
from ...common.diagnostics import did_you_mean
from ...common.results import LONGEST_US, SHORTEST_US
from ..analysis.comparison import Allowance, Criteria
from ..analysis.curves import AGGREGATES
from ..analysis.entries import Measure
from ..analysis.units import rate_of
from ..report import figures, page

_BASELINE = "a benchmark, implementation, kernel or PARAMETER=VALUE"
_FORMATS = (
    "our results, an attention log, or a file of the CATLASS tuner, Google Benchmark, nvbench, "
    "pytest-benchmark, cutlass_profiler or Triton's perf_report"
)


def add_plot(command: Parser) -> None:
    _add_points(command)
    _add_history(command, "draw each case over these runs, and then over the FILEs")
    _add_output(command, "benchmark.png", "the suffix picks the format")
    add = command.add_argument
    add("--title", help="the plot's title")
    dots = "dots per inch (default: %(default)s)"
    add("--dpi", type=number_from(10, 1200), default=figures.DEFAULT_DPI, help=dots)
    add("--colorblind", action="store_true", help="use colour-blind-safe colours")
    add("--no-ideal", dest="ideal", action="store_false", help="leave out the 1 / (1 - p) curve")


def add_speedups(command: Parser) -> None:
    _add_points(command)
    command.add_format()


def add_compare(command: Parser) -> None:
    add = command.add_argument
    add("files", action="append", metavar="OLD", help=f"{_FORMATS}; with --history, a new run")
    # With `*`, a flag between the two files would leave the second unclaimed.
    add("files", nargs="+", action="extend", metavar="NEW", help="likewise").required = False
    command.usage = "%(prog)s [FLAG...] OLD NEW\n       %(prog)s [FLAG...] --history FOLDER NEW..."
    add("--baseline", metavar="PEER", help="with --history: judge the ratio to this peer")
    _add_history(command, "judge the new runs against these")
    level = "the significance level (default: %(default)s)"
    add("--alpha", type=number_from(1e-12, 0.5), default=Criteria.alpha, help=level)
    allowed = (
        "pass what was not judged: removed (cases that the new file lacks), noisy (those too "
        "scattered to judge) or other-machine"
    )
    words = _words(*(each.value for each in Allowance))
    add("--allow", type=words, action="extend", metavar="WHAT,...", help=allowed)
    # It asks for what is the default.
    add("--fail-on", type=_words("noisy", "removed"), help=argparse.SUPPRESS)
    _add_hints(command)
    command.add_format("markdown")


def add_report(command: Parser) -> None:
    _add_view(command)
    _add_history(command, "show each case over these runs, and then over the FILEs")
    _add_output(command, "report.html", "the page")
    add = command.add_argument
    add("--title", default=page.DEFAULT_TITLE, help="the page's title")
    facts = "what the file does not record, such as commit, date, gpu or triton_version"
    add("--fact", dest="facts", type=_assignment, action="append", metavar="NAME=VALUE", help=facts)
    peak = "the machine's peak, such as 756TFLOPS or 3000GB/s, if the file has none"
    add("--peak", dest="peaks", type=_peak, action="append", metavar="RATE", help=peak)
    add("--baseline", metavar="NAME", help=f"adds speedups over {_BASELINE}")


def _add_history(command: Parser, purpose: str) -> None:
    add = command.add_argument
    add("--history", type=Path, metavar="FOLDER", help=f"earlier results: {purpose}")
    add("--since", metavar="COMMIT", help="start the history here, to accept a slowdown")
    most = "the slowdown of a median that is tolerated (default: 10%%)"
    add("--threshold", type=_percentage, default=Criteria.threshold, metavar="PERCENT", help=most)


def _add_output(command: Parser, default: str, text: str) -> None:
    text += f" (default: {default})"
    command.add_argument("-o", "--output", type=Path, default=default, metavar="FILE", help=text)
    command.add_force()


def _add_hints(command: Parser) -> None:
    peer = "an implementation, such as a cuBLAS column, that is shown but never fails"
    command.add_argument("--peer", dest="peers", action="append", metavar="NAME", help=peer)
    add = command.add_argument_group("what Triton's CSV may not say").add_argument
    add("--unit", help="of its numbers, such as ms, TFLOPS or GB/s")
    add("--better", choices=("higher", "lower"), help="for a unit that is no time and no rate")
    axes = "the columns that are no measurements, such as M,N,K"
    add(
        "--axes",
        type=lambda text: list(map(str.strip, text.split(","))),
        metavar="NAMES",
        help=axes,
    )


def _add_view(command: Parser) -> None:
    add = command.add_argument
    add("files", nargs="*", metavar="FILE", help=f"{_FORMATS} (default: standard input)")
    add("--x", metavar="PARAMETER", help="the axis (default: the number with the most values)")
    add("--y", choices=tuple(map(str, Measure)), help="(default: speedup, if there is a baseline)")
    add("--counter", metavar="NAME", help="the Google Benchmark counter that is the throughput")
    kept = "keep only these cases; may be repeated"
    add("--where", type=_assignment, action="append", metavar="PARAMETER=VALUE", help=kept)
    _add_hints(command)


def _add_points(command: Parser) -> None:
    _add_view(command)
    add = command.add_argument
    operation = "such as gemm, or a benchmark such as BM_tile* (default: attention, if we timed it)"
    add("--operation", metavar="NAME", help=operation)
    add("--aggregate", choices=tuple(AGGREGATES), help="merge repeated runs (default: a line each)")
    add = command.add_mutually_exclusive_group().add_argument
    what = (
        f"{_BASELINE}, or a file. For attention, the dense time: reference (default), self or "
        "sdpa, each at sparsity 0; or [B,N,S,D=]MICROSECONDS, once for each shape"
    )
    add("--baseline", dest="baselines", metavar="NAME", type=_baseline, action="append", help=what)
    add("--latency", action="store_true", help="times, which need no baseline")


def _percentage(text: str) -> float:
    value = number_from(0, 10_000)(text.removesuffix("%"))
    if 0 < value < 1 and not text.endswith("%"):
        raise ValueError(f"'{text}' is ambiguous; write {value * 100:g}% or {text}%")
    return value / 100


def _words(*choices: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for word in (words := text.split(",")):
            if word not in choices:
                hint = did_you_mean(word, choices)
                raise ValueError(f"unknown value '{word}'{hint}")
        return words

    return parse


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ValueError(f"expected NAME=VALUE, not '{text}'")
    return name, value


def _peak(text: str) -> tuple[str, str, float]:
    unit = text.lstrip("0123456789. ")
    if not (rate := rate_of(unit)):
        raise ValueError(f"expected a rate like 756TFLOPS or 3000GB/s, not '{text}'")
    return text, rate[0], rate[1] * number_from(1e-9, 1e12)(text.removesuffix(unit))


def _baseline(text: str) -> str | tuple[tuple[int, ...], float]:
    if text.strip("0123456789,.=eE+- ") or text[:1].isalpha():
        return text
    shape, _, time = text.rpartition("=")
    sides = tuple(map(positive_int, shape.split(","))) if shape else ()
    if len(sides) not in (0, 4):
        raise ValueError(f"expected B,N,S,D=MICROSECONDS, not '{text}'")
    return sides, number_from(SHORTEST_US, LONGEST_US)(time)
