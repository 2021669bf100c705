"""The flags that the commands on stored results share, and the types of their values."""

from collections.abc import Callable

from ...common.command import Parser, number_from, positive_int
from ...common.diagnostics import did_you_mean
from ...common.results import LONGEST_US, SHORTEST_US
from ..analysis.entries import Measure
from ..analysis.units import rate_of

# B, N, S and D, or none for every shape, and microseconds.
DenseTime = tuple[tuple[int, ...], float]
BASELINE = "a benchmark, implementation, kernel or PARAMETER=VALUE"
FORMATS = (
    "our results, an attention log, or a file of the CATLASS tuner, Google Benchmark, nvbench, "
    "pytest-benchmark, cutlass_profiler or Triton's perf_report"
)


def add_view(command: Parser) -> None:
    add = command.add_argument
    add("files", nargs="*", metavar="FILE", help=f"{FORMATS} (default: standard input)")
    add("--x", metavar="PARAMETER", help="the axis (default: the number with the most values)")
    add("--y", choices=tuple(map(str, Measure)), help="(default: speedup, if there is a baseline)")
    add("--counter", metavar="NAME", help="the Google Benchmark counter that is the throughput")
    kept = "keep only these cases; may be repeated"
    add("--where", type=assignment, action="append", metavar="PARAMETER=VALUE", help=kept)


def percentage(text: str) -> float:
    value = number_from(0, 10_000)(text.removesuffix("%"))
    if 0 < value < 1 and not text.endswith("%"):
        raise ValueError(f"'{text}' is ambiguous; write {value * 100:g}% or {text}%")
    return value / 100


def words_from(*choices: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for word in (words := text.split(",")):
            if word not in choices:
                hint = did_you_mean(word, choices)
                raise ValueError(f"unknown value '{word}'{hint}")
        return words

    return parse


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ValueError(f"expected NAME=VALUE, not '{text}'")
    return name, value


def peak(text: str) -> tuple[str, str, float]:
    unit = text.lstrip("0123456789. ")
    if not (rate := rate_of(unit)):
        raise ValueError(f"expected a rate like 756TFLOPS or 3000GB/s, not '{text}'")
    return text, rate[0], rate[1] * number_from(1e-9, 1e12)(text.removesuffix(unit))


def name_or_time(text: str) -> str | DenseTime:
    if text.strip("0123456789,.=eE+- ") or text[:1].isalpha():
        return text
    shape, _, time = text.rpartition("=")
    sides = tuple(map(positive_int, shape.split(","))) if shape else ()
    if len(sides) not in (0, 4):
        raise ValueError(f"expected B,N,S,D=MICROSECONDS, not '{text}'")
    return sides, number_from(SHORTEST_US, LONGEST_US)(time)
