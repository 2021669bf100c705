"""Finds a table among the lines of a CSV file or a log, and reads its numbers."""

import csv
import functools
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from .diagnostics import Location, ToolError
from .results import MAX_ROWS, Value
from .text import TextFile

DELIMITERS = ",;\t|"

_LINES_OF_A_CELL = 20
_NO_VALUE = ("n/a", "#n/a", "na", "-", "none", "null")
_PLAIN = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.I | re.A)
# A spreadsheet's #DIV/0! or #N/A starts a row, and no comment.
_COMMENT = re.compile(r"```|#(?!(N/A|[A-Z/0]+[!?])$)")
_ONE_GROUP = re.compile(r"[1-9]\d{0,2},\d{3}")
_POINT_GROUPS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+),\d+(e[-+]?\d+)?", re.I)
_DECIMAL_POINT = re.compile(r"[-+]?[\d,]*\.\d+(e[-+]?\d+)?", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


class Record(NamedTuple):
    """A row under its header. `cells` goes by the headings in lower case, and may be short."""

    headings: Sequence[str]
    cells: dict[str, str]
    file: str
    line: int
    delimiter: str
    length: int

    @property
    def place(self) -> Location:
        return Location(self.file, self.line)

    def check_length(self, least: int | None = None) -> None:
        if not (least or len(self.headings)) <= self.length <= len(self.headings):
            raise ValueError(
                f"this row has {self.length} cells, and the header has {len(self.headings)}"
            )

    def number(self, name: str) -> float | None:
        """None for an empty cell."""
        if not (text := self.cells.get(name)):
            return None
        if _PLAIN.fullmatch(text):
            return float(text)
        if text.casefold() in _NO_VALUE:
            return None
        if _ONE_GROUP.fullmatch(text) and self.delimiter != ";":
            raise ValueError(f"{name} is '{text}', which is ambiguous; use a decimal point")
        if (value := to_number(text)) is None:
            raise ValueError(f"{name} is '{text}'; expected a number")
        return value


def to_number(text: str) -> float | None:
    """A number as programs write it, or as spreadsheets do, with groups or a decimal comma."""
    if _PLAIN.fullmatch(text):
        return float(text)
    if not _ONE_GROUP.fullmatch(text) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) else None


def parameter(text: str) -> Value:
    """A case's field. 64, 64.0 and 64,0 are one value; a size such as 1,024 is whole."""
    number = to_number(text.replace(",", "") if _ONE_GROUP.fullmatch(text) else text)
    if number is None or not abs(number) < 2**53:
        return text
    return int(number) if number.is_integer() else number


def split_rows(source: TextFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that is not empty or a comment, by number.

    In a file whose fractions all have a decimal comma, 1.024 is a whole number: the point goes.
    """
    rows = _split_rows(source, delimiter)
    if not re.search(r'"[-+\d.]+,\d' if delimiter == "," else r"\d,\d", source.raw):
        return rows
    table = list(rows)
    cells = {cell for _, row in table for cell in row}
    grouped = set(filter(_POINT_GROUPS.fullmatch, cells))
    commas = filter(_DECIMAL_COMMA.fullmatch, cells)
    if any(delimiter == ";" or not _ONE_GROUP.fullmatch(cell) for cell in commas) and not any(
        map(_DECIMAL_POINT.fullmatch, cells - grouped)
    ):
        table = [(n, [c.replace(".", "") if c in grouped else c for c in row]) for n, row in table]
    return iter(table)


def whole_number(text: str) -> int | None:
    """A size is never a fraction, so its commas, points and spaces can only group its digits."""
    if re.fullmatch(r"[1-9][0-9]{0,2}([,. '][0-9]{3}){1,6}", text):
        return int(re.sub("[^0-9]", "", text))
    found = re.fullmatch(r"([0-9]{1,18})([.,]0+)?", text)
    return int(found[1]) if found else None


def _split_rows(source: TextFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """A stray quote spoils only its line."""
    # Full-width digits and brackets, and no-break spaces, become their plain twins.
    lines = unicodedata.normalize("NFKC", source.text).split("\n")
    if len(lines) > MAX_ROWS and sum(delimiter in line for line in lines) > MAX_ROWS + 1:
        problem = f"more rows than the limit of {MAX_ROWS:,}; split it"
        raise ToolError(problem, Location(source.name))
    for number, line in enumerate(lines, 1):
        if line.count('"') % 2 and (rest := _rest_of_cell(lines, number, delimiter)):
            line = " ".join([line, *rest])
            lines[number : number + len(rest)] = [""] * len(rest)
        try:
            cells = split_line(line, delimiter)
        except csv.Error as error:
            raise ToolError(f"invalid CSV: {error}", Location(source.name, number)) from None
        if any(cells) and not _COMMENT.match(cells[0]):
            yield number, cells


def _rest_of_cell(lines: Sequence[str], number: int, delimiter: str) -> Sequence[str]:
    """The lines after line `number` that close its last cell, such as an error's message."""
    if lines[number - 1].rpartition('"')[0].endswith(delimiter):
        following = lines[number : number + _LINES_OF_A_CELL]
        for index, line in enumerate(following):
            _, quote, after = line.replace('""', "").partition('"')
            if quote:
                return following[: index + 1] if after[:1] in ("", delimiter) else ()
    return ()


def split_line(line: str, delimiter: str) -> list[str]:
    line = line.lstrip("\ufeff")
    cells = next(csv.reader([line], _dialect(delimiter))) if '"' in line else line.split(delimiter)
    return list(map(str.strip, cells))


@functools.cache
def _dialect(delimiter: str) -> Any:
    """Making one takes longer than reading a line with it."""
    return csv.reader([], delimiter=delimiter, skipinitialspace=True).dialect


def header_delimiter(source: TextFile, headings: Collection[str]) -> str | None:
    """What separates `headings`, if a line has them all. The rarest should come first."""
    if (first := next(iter(headings))) not in source.raw.lower():
        return None
    for line in re.finditer(rf"^.{{0,4000}}?\b{re.escape(first)}\b.*", source.text, re.I | re.M):
        for delimiter in DELIMITERS:
            names = {_key(cell.strip(' "\ufeff')) for cell in line[0].split(delimiter)}
            if names.issuperset(headings):
                return delimiter
    return None


def records(source: TextFile, headings: Collection[str]) -> Iterator[Record]:
    """The rows under every header that has `headings`. Lines of prose are passed over."""
    delimiter = header_delimiter(source, headings) or ","
    header: list[str] = []
    keys: list[str] = []
    wanted, rarest = frozenset(headings), next(iter(headings))
    for number, cells in split_rows(source, delimiter):
        if len(cells) < 2 or not any(cells[1:]):
            continue
        if rarest in "".join(cells).casefold() and wanted.issubset(map(_key, cells)):
            header = trimmed(cells, 0)
            keys = list(map(_key, header))
        elif header:
            values = dict(zip(keys, cells, strict=False))
            length = len(cells if len(cells) <= len(header) else trimmed(cells, len(header)))
            yield Record(header, values, source.name, number, delimiter, length)


def trimmed(cells: list[str], length: int) -> list[str]:
    """Without the empty cells past `length`, which a spreadsheet may add."""
    end = len(cells)
    while end > length and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _key(heading: str) -> str:
    return heading.strip().casefold()
