"""The selection file: a kernel for each case, or for each range of cases."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import yaml

from .cases import Operation, Span, spelt
from .diagnostics import Diagnostics, Location
from .fields import Fields, open_versioned
from .format_version import FORMAT_VERSION
from .results import Value
from .seal import sealed
from .text import TextFile

MOST_THREADS = 1 << 20
# A row that names no operation is a GEMM, with the columns of CATLASS's tuner.
_IMPLIED_OPERATION = "gemm"
TUNER_COLUMNS = ("m", "n", "k", "A", "B", "C", "threads", "group_count")


@dataclass(frozen=True)
class Row:
    """A row as it is read. `threads` is 0 where it names no count, and `machine` empty for any.

    `case` has the operation's other fields as a call spells them, which is safe in a C++ string:
    whole numbers without a point, and booleans as `true` and `false`.
    """

    operation: str
    case: Mapping[str, str | Span]
    threads: int
    kernel: str
    machine: str
    location: Location


@dataclass(frozen=True)
class Pick:
    """A row to write. Its times are only a record."""

    operation: str
    case: Mapping[str, Value | Span]
    kernel: str
    duration_us: float | None = None
    best_us: float | None = None
    machine: str = ""

    @property
    def is_implied(self) -> bool:
        return self.operation == _IMPLIED_OPERATION and self.case.keys() <= set(TUNER_COLUMNS)


def read_rows(
    source: TextFile, operations: Mapping[str, Operation], diagnostics: Diagnostics
) -> Iterator[Row]:
    """A row that no call could match is an error. A row's location is that of its kernel."""
    top = open_versioned(source, diagnostics, "margin", "machine", "shapes")
    for node in top.items("shapes"):
        row = Fields(node, diagnostics)
        row.allow_only("operation", "case", "kernel", "machine", "duration_us", "best_us")
        name = _IMPLIED_OPERATION
        if "operation" in row:
            name = row.word(row.node("operation"), "operation", operations)
            if row.failed:
                continue
        case = row.section("case")
        values = operations[name].read_case(case, "threads")
        threads = case.integer(case.node("threads"), 0, MOST_THREADS) if "threads" in case else 0
        kernel = row.text(place := row.node("kernel"), "a kernel name")
        machine = row.text(row.get("machine") or top.get("machine"), "a kind of machine")
        if place and not row.failed:
            yield Row(name, values, threads, kernel, machine, place.location)


def render_selection(picks: Iterable[Pick], about: str, margin: float | None = None) -> str:
    """`about` is the comment on its first line."""
    picks = list(picks)
    machines = {pick.machine for pick in picks}
    lines = [f"# {about}", f"format_version: {FORMAT_VERSION}"]
    lines += [] if margin is None else [f"margin: {margin:.6g}"]
    lines += [f"machine: {_quoted(each)}" for each in machines if each and len(machines) == 1]
    lines.append("shapes:")
    for pick in picks:
        case = ", ".join(f"{name}: {_in_yaml(value)}" for name, value in pick.case.items())
        times = {"duration_us": pick.duration_us, "best_us": pick.best_us}
        keys = [
            *([] if pick.is_implied else [f"operation: {pick.operation}"]),
            f"case: {{{case}}}",
            f"kernel: {_quoted(pick.kernel)}",
            *([f"machine: {_quoted(pick.machine)}"] if len(machines) > 1 else []),
            *(f"{name}: {us:.3f}" for name, us in times.items() if us is not None),
        ]
        lines += [f"  - {keys[0]}", *(f"    {line}" for line in keys[1:])]
    return sealed("\n".join(lines) + "\n", "# {}")


def _in_yaml(value: Value | Span) -> str:
    return json.dumps(value) if isinstance(value, str | tuple) else spelt(value)


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', width=math.inf).rstrip()
