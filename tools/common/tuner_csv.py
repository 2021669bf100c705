"""Reads the result files of CATLASS's tuner and of gemm_bench, also after a spreadsheet."""

import math
import re
import unicodedata
from collections.abc import Mapping

from .csv_table import DELIMITERS, Record, split_rows, whole_number
from .diagnostics import Diagnostics, Location, ToolError, nearest
from .results import OURS, Result, Status, Value
from .text import TextFile

# The tuner writes 0 for a kernel that it refused, and for one that failed.
REFUSED_OR_FAILED = "it was refused or failed"

_OPERAND = r"[a-z0-9_]+:[A-Za-z_]+"
_DURATION = "task_duration(us)"
_REQUIRED = (_DURATION, "description", "m", "n", "k", "a", "b", "c")
_NO_VALUE = ("", "n/a", "na", "-")
_HEADER_SEARCH_LINES = 50
_PADDING = ' \t"\ufeff'


def looks_like_tuner_csv(source: TextFile) -> bool:
    return "task_duration" in source.raw[:20_000].casefold().replace(" ", "_")


def read_tuner_csv(source: TextFile, diagnostics: Diagnostics) -> list[Result]:
    """Bad rows go to `diagnostics`. Files joined end to end may each keep their header."""
    delimiter, header_line = _find_header(source.text, source.name)
    header: list[str] = []
    rows, any_row = [], False
    for number, cells in split_rows(source, delimiter):
        place = Location(source.name, number)
        if number < header_line:
            continue
        if "description" in (cell.strip(_PADDING).casefold() for cell in cells):
            header = [_heading(cell) for cell in cells]
            continue
        any_row = True
        with diagnostics.catching(place):
            rows.append(_row(header, cells, place, delimiter))
    if not any_row:
        diagnostics.error("there is a header but no result", Location(source.name, header_line))
    return rows


def _heading(cell: str) -> str:
    name = re.sub(r"\s+", "_", cell.strip(_PADDING).casefold())
    return name.replace("_(", "(").replace("μs", "us")


def _find_header(text: str, name: str) -> tuple[str, int]:
    best: tuple[int, int, str, list[str]] = (0, -1, ",", [])
    for number, line in enumerate(text.split("\n", _HEADER_SEARCH_LINES)[:_HEADER_SEARCH_LINES], 1):
        for delimiter in DELIMITERS:
            names = list(map(_heading, unicodedata.normalize("NFKC", line).split(delimiter)))
            best = max(best, (len(set(names) & set(_REQUIRED)), -number, delimiter, names))
    found, number, delimiter, names = best
    if found == len(_REQUIRED):
        return delimiter, -number
    missing = [column for column in _REQUIRED if column not in names]
    close = nearest(missing[0], [other for other in names if other not in _REQUIRED])
    hint = f" (is '{close[0]}' meant?)" if close else ""
    message = f"not a tuner CSV: the header lacks {', '.join(missing)}{hint}"
    raise ToolError(message, Location(name, -number))


def _row(header: list[str], cells: list[str], place: Location, delimiter: str) -> Result:
    values = dict(zip(header, cells, strict=False))
    if any(cells[len(header) :]) or not all(name in values for name in _REQUIRED):
        raise ValueError(f"this row has {len(cells)} cells, and the header has {len(header)}")
    if not values["description"]:
        raise ValueError("the description (the kernel's name) is empty")
    for name in "abc":
        if not re.fullmatch(_OPERAND, values[name]):
            raise ValueError(f"{name.upper()} is '{values[name]}'; expected dtype:layout")
    m, n, k = (_whole_number(values, name) for name in "mnk")
    case: dict[str, Value] = {"m": m, "n": n, "k": k, **{x.upper(): values[x] for x in "abc"}}
    for name in ("threads", "group_count"):
        given = values.get(name, "").casefold() not in _NO_VALUE
        if given and (count := _whole_number(values, name)):
            case[name] = count
    status = Status.named(values.get("status", "").casefold() or "passed")
    reason, duration = f"its status is {status}", None
    if status is Status.PASSED:
        row = Record(header, values, place.file, place.line, delimiter, len(cells))
        if not (duration := row.number(_DURATION)):
            status, reason = Status.UNSUPPORTED, REFUSED_OR_FAILED
        elif not 0 < duration < math.inf:
            raise ValueError(
                f"the duration is '{values[_DURATION]}'; expected microseconds above 0"
            )
    return Result(
        "gemm",
        OURS,
        case,
        (duration,) if duration else (),
        status,
        "" if duration else reason,
        kernel=values["description"],
        # How a grouped kernel's sizes divide among its groups differs by family.
        operations=0 if "group_count" in case else 2 * m * n * k,
        location=place,
    )


def _whole_number(values: Mapping[str, str], name: str) -> int:
    if (number := whole_number(values[name])) is None:
        raise ValueError(f"{name} is '{values[name]}'; expected a whole number")
    return number
