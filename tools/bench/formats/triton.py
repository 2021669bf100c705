"""Reads the CSV of Triton's perf_report: columns of axes, then one column for each line.

Newer releases add the plot's y label to a line's heading, as in `Triton (TFLOPS)`. Older ones
say neither what the numbers are nor where the axes end.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from ...common.csv_table import (
    DELIMITERS,
    Record,
    parameter,
    split_rows,
    to_number,
    trimmed,
)
from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError, did_you_mean
from ...common.results import Result, Run, Score, Status, describe
from ...common.text import TextFile, readable_name
from ..analysis.units import meaning
from .values import time_us

TOOL = "Triton"

_HEADING = re.compile(r"(.+?) \(((?:[^()]|\([^()]*\))*)\)")
_SEARCHED_LINES = 50
# Rounding alone can then move a ratio by half of the usual threshold.
_COARSE = 0.05


@dataclass(frozen=True)
class Hints:
    """What the user says of a file that does not say it."""

    unit: str | None = None
    better: str | None = None
    axes: tuple[str, ...] = ()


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
        try:
            if trimmed(cells, 0) != headings:
                row.check_length()
                rows.append(row)
        except ValueError as error:
            diagnostics.error(str(error), row.place)
    # pandas writes its row numbers under an empty heading.
    names = [name for name in headings if name]
    while len(names) > 2 and names[-1] not in hints.axes and _is_remark(names[-1], rows):
        diagnostics.warning(f"left out: the column '{names.pop()}', which has no number", place)
    axes = _axes(names, rows, hints, place, diagnostics)
    measured = [name for name in names if name not in axes]
    lines = [_line(name, measured, hints, place) for name in measured]
    results = []
    for row in rows:
        try:
            results += _results(row, axes, lines)
        except ValueError as error:
            diagnostics.error(str(error), row.place)
    _warn_of_rounding(rows, measured, diagnostics)
    return Run(source.name, {}, results)


def _is_remark(name: str, rows: Sequence[Record]) -> bool:
    cells = [row.cells[name] for row in rows]
    return any(cells) and not _has_number(cells) and not _HEADING.fullmatch(name)


def _axes(
    names: Sequence[str], rows: Sequence[Record], hints: Hints, at: Location, found: Diagnostics
) -> list[str]:
    if hints.axes:
        for name in hints.axes:
            if name not in names:
                raise UsageError(f"--axes: no column '{name}'{did_you_mean(name, names)}", at)
        return [name for name in names if name in hints.axes]
    if lines := [name for name in names[1:] if _stated_unit(name, names[1:]) is not None]:
        # Columns may have been moved, so that a line comes first.
        unit = f" ({_stated_unit(lines[0], names[1:])})"
        if len(lines) < len(names) - 1 and names[0].endswith(unit):
            lines.append(names[0])
        return [name for name in names if name not in lines]
    count = 1
    while count < len(names) - 1 and all(_is_setting(row.cells[names[count]]) for row in rows):
        count += 1
    if len(names) > 2:
        found.warning(
            f"read as Triton's CSV, with the axes {', '.join(names[:count])} and the measurements "
            f"{', '.join(names[count:])}; --axes {','.join(names[:count])} confirms or corrects it",
            at,
        )
    return list(names[:count])


def _is_setting(cell: str) -> bool:
    value = parameter(cell)
    return isinstance(value, int) or (bool(cell) and to_number(cell) is None and type(value) is str)


def _stated_unit(heading: str, headings: Sequence[str]) -> str | None:
    """`Torch (native)` is only a name. A y label is a known unit, or ends the last two headings."""
    if not (parts := _HEADING.fullmatch(heading)):
        return None
    shared = len(headings) > 1 and all(h.endswith(f" ({parts[2]})") for h in headings[-2:])
    return parts[2] if shared or not parts[2] or meaning(parts[2]) != (None, None) else None


def _line(heading: str, headings: Sequence[str], hints: Hints, place: Location) -> _Line:
    stated = _stated_unit(heading, headings)
    name = heading if stated is None else heading[: -len(stated) - 3]
    # A file that says what it holds is believed, so that one flag serves an old and a new file.
    known = stated and (meaning(stated)[0] or meaning(stated)[1])
    unit = (stated if known else hints.unit or stated) or ""
    scale, more = meaning(unit)
    if hints.better and more not in (None, hints.better == "higher"):
        raise UsageError(f"--better {hints.better} contradicts the unit {unit}", place)
    return _Line(heading, name, unit, scale, hints.better == "higher" if hints.better else more)


def _results(row: Record, axes: Sequence[str], lines: Sequence[_Line]) -> list[Result]:
    # Triton pads its numbers with zeros: 256,000 is no size with a group in it.
    case = {
        name: parameter(cell.replace(",", ".") if re.fullmatch(r"\d+,0+", cell) else cell)
        for name in axes
        for cell in [row.cells[name]]
    }
    label, key = describe(case), repr(sorted(case.items()))
    # Triton names the file after the plot.
    details = {"title": PurePath(readable_name(row.file)).stem}
    results = []
    for line in lines:
        value = row.number(line.key)
        if value is not None and (value < 0 or 0 < value < 1e-30 or 1e30 < value < math.inf):
            raise ValueError(f"{line.key} is '{row.cells[line.key]}'; expected a number above 0")
        # Scripts return 0, NaN or infinity for what ran out of memory or is not supported.
        value = value if value and math.isfinite(value) else None
        results.append(
            Result(
                "perf_report",
                line.name,
                case,
                (time_us(value, line.scale_us, line.key),) if value and line.scale_us else (),
                Status.PASSED if value else Status.UNSUPPORTED,
                "" if value else f"its cell is '{row.cells[line.key]}'",
                details=details,
                location=row.place,
                tool=TOOL,
                label=label,
                key=key,
                score=Score(value, line.unit, line.more_is_better)
                if value and not line.scale_us
                else None,
            )
        )
    return results


def _warn_of_rounding(rows: Sequence[Record], names: Sequence[str], found: Diagnostics) -> None:
    cells = [(row, row.cells[name]) for row in rows for name in names]
    decimals = max((len(re.split("[.,]", cell + ".")[1]) for _, cell in cells), default=0)
    for row, cell in cells:
        if 0 < (to_number(cell) or 0) < 10.0**-decimals / _COARSE and "e" not in cell.lower():
            problem = f"{cell} has too few digits to compare; raise save_precision in Triton"
            found.warning(problem, row.place)
            return
