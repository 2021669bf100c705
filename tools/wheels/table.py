"""The table of one package version on one platform: read, merged with assets, and written."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, zip_longest
from urllib.parse import unquote

from .assets import Asset
from .label import ACCELERATORS
from .markdown import Document, escape, format_header, format_row, split_row
from .names import Wheel
from .versions import newest_first

ABSENT = "-"
ABI = "CXX11 ABI"
KEY_COLUMNS = ("Python", "PyTorch", *ACCELERATORS.values(), ABI)
LINKS = "package"

Key = tuple[str, ...]

_COLUMN_NAMES = {name.lower(): name for name in (*KEY_COLUMNS, LINKS)} | {
    "torch": "PyTorch",
    "abi": ABI,
    "c++ abi": ABI,
    "c++11 abi": ABI,
    "packages": LINKS,
}
_OWN_LINK = re.compile(r"\[Release\d*\]\(([^\s()<>\\]+)\)")
_OWN_CELL = re.compile(rf"{_OWN_LINK.pattern}(?: *, *{_OWN_LINK.pattern})*|-?")
_NUMBERED = re.compile(r"`[^`]*`|\\.|(\[Release\d*\])(?=\()")
_DOWNLOAD = re.compile(r"/releases/download/(.+)/[^/]+$")


@dataclass(slots=True)
class _Row:
    """`pages` are the links that we may sort. `remark` is a link cell that someone edited."""

    key: Key
    cells: dict[int, str] = field(default_factory=dict)
    pages: list[str] = field(default_factory=list)
    remark: str = ""


def row_keys(wheel: Wheel) -> list[Key]:
    """The wheel's values for KEY_COLUMNS, once for each Python that it names."""
    needs = wheel.needs
    accelerators = [
        needs.accelerator_version if needs.accelerator == kind else None for kind in ACCELERATORS
    ]
    abi = None if needs.cxx11abi is None else str(needs.cxx11abi).upper()
    rest = [value or ABSENT for value in (needs.torch, *accelerators, abi)]
    return [(python, *rest) for python in wheel.python_labels]


def column_names(header: str, document: Document) -> list[str | None]:
    """Our name for each column of a header line; None for a column that someone added."""
    names: list[str | None] = []
    for cell in split_row(header):
        name = _COLUMN_NAMES.get(document.plain(cell).lower())
        names.append(None if name in names else name)
    return names


class Table:
    """`shared_abi` is the ABI of all the rows of a table that has no column for it."""

    def __init__(self, document: Document, lines: Sequence[str] = (), shared_abi: str = ABSENT):
        self._document = document
        self._lines = lines
        self._header = split_row(lines[0]) if lines else [LINKS]
        self._names = column_names(lines[0], document) if lines else [LINKS]
        self._written = [split_row(line) for line in lines[2:]]
        self._rows: list[_Row] = []
        self._by_key: dict[Key, list[_Row]] = {}
        self._read_rows(shared_abi)

    @property
    def shared_abi(self) -> str:
        values = {key[-1] for key in self._by_key}
        return values.pop() if len(values) == 1 and ABI not in self._names else ABSENT

    def add(self, assets: Iterable[Asset]) -> None:
        linked: dict[Key, set[str]] = {}
        for asset in assets:
            page = asset.release.page
            for key in row_keys(asset.wheel):
                rows = self._by_key.get(key) or [self._append(_Row(key))]
                if key not in linked:
                    linked[key] = {link for row in rows for link in self._destinations(row)}
                if unquote(page) not in linked[key]:
                    linked[key].add(unquote(page))
                    rows[0].pages.append(page)

    def render(self) -> str:
        """The table's lines: those that it was read from, if no cell has to change."""
        columns = self._columns()
        rows = [self._cells(row, columns) for row in sorted(self._rows, key=_row_order)]
        same_columns = len(columns) == len(self._names) and bool(self._lines)
        if same_columns and rows == self._written:
            return "".join(self._lines)
        body = self._document.native("".join(map(format_row, rows)))
        if same_columns:
            return "".join(self._lines[:2]) + body
        titles = [self._header[c] if isinstance(c, int) else c for c in columns]
        return self._document.native(format_header(titles)) + body

    def _read_rows(self, shared_abi: str) -> None:
        plain = self._document.plain
        places = [self._names.index(n) if n in self._names else None for n in KEY_COLUMNS]
        defaults = [shared_abi if name == ABI else ABSENT for name in KEY_COLUMNS]
        links = self._names.index(LINKS)
        seen: dict[tuple[str, ...], _Row] = {}
        for written in self._written:
            cells = written + [""] * (len(self._names) - len(written))
            key = tuple(
                default if place is None else plain(cells[place]) or ABSENT
                for place, default in zip(places, defaults, strict=True)
            )
            key = (*key[:-1], key[-1].upper())
            cell, cells[links] = cells[links], ""
            if not _OWN_CELL.fullmatch(cell):
                self._append(_Row(key, dict(enumerate(cells)), remark=cell))
                continue
            if (twin := tuple(cells)) not in seen:
                seen[twin] = self._append(_Row(key, dict(enumerate(cells))))
            seen[twin].pages += _OWN_LINK.findall(cell)

    def _append(self, row: _Row) -> _Row:
        self._rows.append(row)
        self._by_key.setdefault(row.key, []).append(row)
        return row

    def _destinations(self, row: _Row) -> list[str]:
        """A link to a file of the release counts as a link to the release."""
        by_hand = self._document.links(row.remark) if row.remark else []
        links = [unquote(link) for link in row.pages + by_hand]
        return links + [_DOWNLOAD.sub(r"/releases/tag/\1", link) for link in links]

    def _columns(self) -> list[int | str]:
        """The positions of the present columns, with the names of those that must be added."""
        columns: list[int | str] = list(range(len(self._names)))
        position = 0
        for name, *values in zip_longest(KEY_COLUMNS, *self._by_key):
            if name in self._names:
                position = columns.index(self._names.index(name)) + 1
            elif len(set(values)) > 1 or (name != ABI and set(values) - {ABSENT}):
                columns.insert(position, name)
                position += 1
        return columns

    def _cells(self, row: _Row, columns: list[int | str]) -> list[str]:
        cells = []
        for column in columns:
            name = self._names[column] if isinstance(column, int) else column
            if name == LINKS:
                cells.append(_link_cell(row))
            elif isinstance(column, int) and row.cells:
                cells.append(row.cells[column])
            else:
                cells.append(escape(row.key[KEY_COLUMNS.index(name)]) if name else "")
        # Markdown hides cells past the header's last, but they are someone's text.
        return cells + [row.cells[n] for n in range(len(self._names), len(row.cells))]


def _row_order(row: _Row) -> tuple[object, ...]:
    python, torch, *accelerators, abi = row.key
    return (
        (newest_first(python), python),
        (newest_first(torch), torch),
        [(version == ABSENT, newest_first(version), version) for version in accelerators],
        (abi == ABSENT, abi != "TRUE"),
    )


def _link_cell(row: _Row) -> str:
    pages = row.pages
    if len(pages) > 1:
        pages = list({unquote(page): page for page in pages}.values())
        pages.sort(key=lambda page: (newest_first(unquote(page.partition("/tag/")[2])), page))
    links = [f"[Release{number}]({page})" for number, page in enumerate(pages, 1)]
    if row.remark:
        numbers = count(len(pages) + 1)

        def renumber(match: re.Match[str]) -> str:
            return f"[Release{next(numbers)}]" if match[1] else match[0]

        links.append(_NUMBERED.sub(renumber, row.remark) if pages else row.remark)
    return ", ".join(links) or ABSENT
