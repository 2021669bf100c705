"""Prints results as an aligned table or as JSON, and shows progress."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from .diagnostics import printable
from .enums import TextEnum

Item = TypeVar("Item")


class Format(TextEnum):
    """The values of `--format`. Each command offers the first two, and some a further one."""

    TABLE = "table"
    JSON = "json"
    MARKDOWN = "markdown"
    NAMES = "names"


def print_rows(rows: Sequence[Mapping[str, Any]], output_format: str) -> None:
    """Prints one JSON array of objects, or a table with the keys as headings."""
    if output_format == "json":
        print(json.dumps(list(rows), indent=2, ensure_ascii=False, allow_nan=False))
    elif rows:
        print(format_table(rows))


def format_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligns numbers to the right and text to the left. None is shown as `-`."""
    columns = []
    for name in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(name) for row in rows]
        cells = [name, *map(_cell, values)]
        numeric = all(type(value) in (int, float) for value in values if value is not None)
        width = max(map(_width, cells))
        pads = [" " * (width - _width(cell)) for cell in cells]
        columns.append([p + c if numeric else c + p for p, c in zip(pads, cells, strict=True)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def progress(items: Sequence[Item], label: str) -> Iterable[Item]:
    """Iterates with a progress bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, leave=False)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value)) or "-"
    return printable(" ".join(str(value).splitlines()))


def _width(text: str) -> int:
    # Combining marks start at U+0300, and wide characters later.
    if text.isascii() or max(text) < "\u0300":
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )
