"""The table of one package version on one platform: read, merged with assets, and written."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from ...common.grouping import grouped
from ..markdown.columns import ABI, ABSENT, KEY_COLUMNS, LINKS, Key, column_names, row_keys
from ..markdown.document import Document, escape, format_header, format_row, replace_cell, split_row
from ..model.assets import Asset
from .links import LinkStyle, destinations, is_linked, learn_style, with_links
from .order import Votes, count_steps, inserted, number_order


@dataclass(frozen=True)
class Habits:
    """How a table, or a whole page, sorts its rows and writes its links."""

    steps: Votes = field(default_factory=Counter)
    links: LinkStyle = field(default_factory=LinkStyle)


@dataclass(slots=True)
class _Row:
    """A new row has no `line` and no `cells`."""

    key: Key
    line: str = ""
    cells: list[str] = field(default_factory=list)
    added: list[Asset] = field(default_factory=list)


class Table:
    """`shared_abi` is the ABI of all the rows of a table that has no column for it."""

    def __init__(self, document: Document, lines: Sequence[str] = (), shared_abi: str = ABSENT):
        self._document = document
        self._lines = lines
        self._header = split_row(lines[0]) if lines else [LINKS]
        self._names = column_names(lines[0], document) if lines else [LINKS]
        self._links = self._names.index(LINKS)
        self._old = self._read_rows(shared_abi)
        self._new: list[_Row] = []
        self._habits = Habits()
        self._by_key = grouped(self._old, lambda row: row.key)

    @property
    def shared_abi(self) -> str:
        values = {key[-1] for key in self._by_key}
        return values.pop() if len(values) == 1 and ABI not in self._names else ABSENT

    @property
    def link_cells(self) -> list[str]:
        return [row.cells[self._links] for row in self._old]

    @property
    def steps(self) -> Votes:
        places = self._key_places(self._names)
        keys = ([row.key[place] for place in places] for row in self._old)
        return count_steps(keys, [KEY_COLUMNS[place] for place in places])

    def add(self, assets: Iterable[Asset], page: Habits) -> None:
        """Follows the table's own habits, and where it shows none, those of the `page`."""
        steps = Counter({**page.steps, **{name: n for name, n in self.steps.items() if n}})
        self._habits = Habits(steps, learn_style(self.link_cells, page.links))
        linked: dict[Key, set[str]] = {}
        for asset in assets:
            for key in row_keys(asset):
                if key not in self._by_key:
                    self._new.append(_Row(key))
                    self._by_key[key] = [self._new[-1]]
                if key not in linked:
                    cells = (row.cells[self._links] for row in self._by_key[key] if row.cells)
                    linked[key] = set().union(*(destinations(c, self._document) for c in cells))
                if not is_linked(asset, linked[key], self._habits.links):
                    self._by_key[key][0].added.append(asset)

    def render(self) -> str:
        """Only the lines that gain a link change, unless a column has to be added."""
        columns = self._columns()
        places = self._key_places([self._name(column) for column in columns])
        # Some pages keep the rows of 3.13t among those of 3.13.
        pythons = [row.key[0] for row in self._old]
        mixed = any(above == f"{below}t" for above, below in pairwise(pythons))
        rows = inserted(self._old, self._new, lambda row: self._order(row.key, places, mixed))
        if len(columns) == len(self._names) and self._lines:
            return "".join([*self._lines[:2], *(self._line(row, columns) for row in rows)])
        titles = [self._header[c] if isinstance(c, int) else c for c in columns]
        body = "".join(format_row(self._cells(row, columns)) for row in rows)
        return self._document.native(format_header(titles) + body)

    def _read_rows(self, shared_abi: str) -> list[_Row]:
        plain, rows = self._document.plain, []
        places = [self._names.index(n) if n in self._names else None for n in KEY_COLUMNS]
        defaults = [shared_abi if name == ABI else ABSENT for name in KEY_COLUMNS]
        for line in self._lines[2:]:
            cells = split_row(line)
            cells += [""] * (len(self._names) - len(cells))
            *key, abi = (
                default if place is None else plain(cells[place]) or ABSENT
                for place, default in zip(places, defaults, strict=True)
            )
            rows.append(_Row((*key, abi.upper()), line, cells))
        return rows

    @staticmethod
    def _key_places(names: Sequence[str | None]) -> list[int]:
        return [KEY_COLUMNS.index(name) for name in names if name and name != LINKS]

    def _name(self, column: int | str) -> str | None:
        return self._names[column] if isinstance(column, int) else column

    def _order(self, key: Key, places: Sequence[int], mixed: bool) -> list[tuple[object, ...]]:
        order: list[tuple[object, ...]] = []
        for place in places:
            name, value = KEY_COLUMNS[place], key[place]
            if name == ABI:
                order.append((value == ABSENT, value != "TRUE"))
            else:
                last = value == ABSENT and name not in ("PyTorch", "Variant")
                by_number = number_order(value, self._habits.steps[name] > 0)
                order.append((last, by_number, "" if mixed else value))
        return [*order, key]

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

    def _line(self, row: _Row, columns: list[int | str]) -> str:
        if row.line and not row.added:
            return row.line
        cells = self._cells(row, columns)
        if row.line and len(split_row(row.line)) > self._links:
            return replace_cell(row.line, self._links, cells[self._links])
        return self._document.native(format_row(self._padded(cells)))

    def _padded(self, cells: list[str]) -> list[str]:
        """As wide as the header's, if a formatter has aligned this table."""
        header, first = (re.findall(r"[^|]*\|", line) for line in (self._lines[0], self._lines[-1]))
        if not self._old or list(map(len, header)) != list(map(len, first)):
            return cells
        widths = [len(cell) - 3 for cell in header[1:]] + [0] * len(cells)
        return list(map(str.ljust, cells, widths))

    def _cells(self, row: _Row, columns: list[int | str]) -> list[str]:
        cells = []
        for column in columns:
            name = self._name(column)
            written = row.cells[column] if isinstance(column, int) and row.cells else None
            if name == LINKS and row.added:
                cells.append(with_links(written or "", row.added, self._habits.links))
            elif written is not None:
                cells.append(written)
            else:
                cells.append(escape(row.key[KEY_COLUMNS.index(name)]) if name else "")
        # Markdown hides cells past the header's last, but they are someone's text.
        return cells + row.cells[len(self._names) :]
