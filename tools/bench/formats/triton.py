"""Reads the CSV of Triton's perf_report: columns of axes, then one column for each line.

Newer releases add the plot's y label to a line's heading, as in `Triton (TFLOPS)`. Older ones
say neither what the numbers are nor where the axes end; triton_columns.py works that out.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from ...common.command import flag
from ...common.csv_table import DELIMITERS, Record, parameter, split_rows, to_number, trimmed
from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ...common.results import Result, Run, Score, Status, describe
from ...common.text import TextFile, readable_name
from ..analysis.units import meaning
from .triton_columns import is_failure, name_and_unit, split_columns
from .values import time_us

TOOL = "Triton"

_SEARCHED_LINES = 50
_BETTER = "for Triton's CSV, whose unit is no time and no rate"
_AXES = "the columns of Triton's CSV that are no measurements, such as M,N,K"


def _names(text: str) -> list[str]:
    return list(map(str.strip, text.split(",")))


@dataclass(frozen=True)
class Hints:
    """What the user says of a file that does not say it."""

    unit: str | None = flag("of the numbers in Triton's CSV, such as ms, TFLOPS or GB/s")
    better: str | None = flag(_BETTER, choices=("higher", "lower"))
    axes: tuple[str, ...] = flag(_AXES, "NAMES", type=_names, action="store", default=())


@dataclass(frozen=True)
class _Line:
    key: str
    name: str
    unit: str
    scale_us: float | None
    more_is_better: bool | None


def find_header(source: TextFile) -> tuple[str, int] | None:
    """The delimiter and line of names that stand over a row of as many cells, with a number."""
    lines = re.split("\r\n?|\n", source.raw[:100_000], maxsplit=_SEARCHED_LINES)
    top = TextFile(source.name, "\n".join(lines[:_SEARCHED_LINES]))
    found = []
    for delimiter in DELIMITERS:
        rows = list(split_rows(top, delimiter))
        for index, (number, cells) in enumerate(rows):
            names = trimmed(cells, 0)
            named = len(names) > 1 and all(names[1:]) and to_number(names[0]) is None
            if named and any(
                len(trimmed(below, len(names))) == len(names) and _has_number(below[1:])
                for _, below in rows[index + 1 :]
            ):
                found.append((len(names), -number, delimiter))
            if len(names) > 1 and _has_number(names[-1:]):
                break
    return (max(found)[2], -max(found)[1]) if found else None


def _has_number(cells: Iterable[str]) -> bool:
    return any(to_number(cell) is not None for cell in cells)


def read(source: TextFile, diagnostics: Diagnostics, hints: Hints = Hints()) -> Run:
    delimiter, start = find_header(source) or (",", 1)
    place = Location(source.name, start)
    table = [row for row in split_rows(source, delimiter) if row[0] >= start]
    headings = trimmed(table[0][1], 0) if table else []
    if len(set(headings)) < len(headings):
        raise ToolError("two columns have the same heading", place)
    rows = []
    for number, cells in table[1:]:
        values = dict(zip(headings, cells, strict=False))
        length = len(trimmed(cells, len(headings)))
        row = Record(headings, values, source.name, number, delimiter, length)
        with diagnostics.catching(row.place):
            if trimmed(cells, 0) != headings:
                row.check_length()
                rows.append(row)
    # pandas writes its row numbers under an empty heading.
    names = [name for name in headings if name]
    columns = {name: [row.cells[name] for row in rows] for name in names}
    axes, measured = split_columns(columns, hints.axes, place, diagnostics)
    lines = [_line(name, measured, hints, place) for name in measured]
    # A spreadsheet drops the zeros at a number's end, so the longest fraction tells the precision.
    fractions = (re.split("[.,]", cell + ".")[1] for name in measured for cell in columns[name])
    rounding = 10.0 ** -max(map(len, fractions), default=0) / math.sqrt(12)
    results = []
    for row in rows:
        with diagnostics.catching(row.place):
            results += _results(row, axes, lines, rounding)
    return Run(source.name, {}, results)


def _line(heading: str, headings: Sequence[str], hints: Hints, place: Location) -> _Line:
    name, stated = name_and_unit(heading, headings)
    # A file that says what it holds is believed, so that one flag serves an old and a new file.
    known = stated and (meaning(stated)[0] or meaning(stated)[1])
    unit = (stated if known else hints.unit or stated) or ""
    scale, more = meaning(unit)
    if hints.better and more not in (None, hints.better == "higher"):
        raise UsageError(f"--better {hints.better} contradicts the unit {unit}", place)
    return _Line(heading, name, unit, scale, hints.better == "higher" if hints.better else more)


def _results(
    row: Record, axes: Sequence[str], lines: Sequence[_Line], rounding: float
) -> list[Result]:
    # Triton pads its numbers with zeros: 256,000 is no size with a group in it.
    case = {
        name: parameter(cell.replace(",", ".") if re.fullmatch(r"\d+,0+", cell) else cell)
        for name in axes
        for cell in [row.cells[name]]
    }
    label, key = describe(case), repr(sorted(case.items()))
    # Triton names the file after the plot.
    details = {"title": PurePath(readable_name(row.file)).stem}
    bare = Result("perf_report", "", case, location=row.place, tool=TOOL, label=label, key=key)
    named = ((replace(bare, implementation=line.name, details=details), line) for line in lines)
    return [_result(result, row, line, rounding) for result, line in named]


def _result(bare: Result, row: Record, line: _Line, rounding: float) -> Result:
    cell = row.cells[line.key]
    value = None if is_failure(cell) else row.number(line.key)
    if value is not None and (value < 0 or 0 < value < 1e-30 or 1e30 < value < math.inf):
        raise ValueError(f"{line.key} is '{cell}'; expected a number above 0")
    # Scripts return 0, NaN or infinity for what ran out of memory or is not supported.
    if not (value and math.isfinite(value)):
        return replace(bare, status=Status.UNSUPPORTED, reason=f"its cell is '{cell}'")
    share = 0 if "e" in cell.lower() else rounding / value
    if line.scale_us:
        return replace(bare, samples_us=(time_us(value, line.scale_us, line.key),), rounding=share)
    return replace(bare, score=Score(value, line.unit, line.more_is_better), rounding=share)
