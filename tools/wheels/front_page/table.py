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
    """A new row has no `cells`, and one that must be written anew has no `line`."""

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
        self._old = [self._read_row(line, shared_abi) for line in lines[2:]]
        self._by_key = grouped(self._old, lambda row: row.key)

    @property
    def shared_abi(self) -> str:
        values = {key[-1] for key in self._by_key}
        return values.pop() if len(values) == 1 and ABI not in self._names else ABSENT

    @property
    def link_cells(self) -> list[str]:
        return [row.cells[self._names.index(LINKS)] for row in self._old]

    @property
    def steps(self) -> Votes:
        places = self._key_places()
        keys = ([row.key[place] for place in places] for row in self._old)
        return count_steps(keys, [KEY_COLUMNS[place] for place in places])

    def merged(self, assets: Iterable[Asset], page: Habits) -> str:
        """Its text with the assets. Only the lines that gain a link change, unless a column is new.

        It follows the table's own habits, and where that shows none, those of the `page`.
        """
        steps = Counter({**page.steps, **{name: n for name, n in self.steps.items() if n}})
        style = learn_style(self.link_cells, page.links)
        new = self._add_rows(assets, style)
        self._add_columns()
        # Some pages keep the rows of 3.13t among those of 3.13.
        mixed = any(above.key[0] == f"{below.key[0]}t" for above, below in pairwise(self._old))
        places = self._key_places()
        rows = inserted(self._old, new, lambda row: _order(row.key, places, steps, mixed))
        head = self._lines[:2] or [self._document.native(format_header(self._header))]
        return "".join([*head, *(self._line(row, style) for row in rows)])

    def _read_row(self, line: str, shared_abi: str) -> _Row:
        cells = split_row(line)
        cells += [""] * (len(self._names) - len(cells))
        written = {ABI: shared_abi} | dict(zip(self._names, cells, strict=False))
        *key, abi = (self._document.plain(written.get(name, "")) or ABSENT for name in KEY_COLUMNS)
        return _Row((*key, abi.upper()), line, cells)

    def _key_places(self) -> list[int]:
        return [KEY_COLUMNS.index(name) for name in self._names if name and name != LINKS]

    def _add_rows(self, assets: Iterable[Asset], style: LinkStyle) -> list[_Row]:
        """Gives each row the assets that it does not link to yet. Returns the rows that are new."""
        links, new = self._names.index(LINKS), []
        pairs = ((key, asset) for asset in assets for key in row_keys(asset))
        for key, group in grouped(pairs, lambda pair: pair[0]).items():
            rows = self._by_key.setdefault(key, [_Row(key)])
            new += [] if rows[0].cells else rows
            cells = (row.cells[links] for row in rows if row.cells)
            linked = set().union(*(destinations(cell, self._document) for cell in cells))
            rows[0].added = [asset for _, asset in group if not is_linked(asset, linked, style)]
        return new

    def _add_columns(self) -> None:
        """Those that the rows need, each after the one that precedes it in KEY_COLUMNS."""
        position = 0
        for place, (name, *values) in enumerate(zip_longest(KEY_COLUMNS, *self._by_key)):
            if name in self._names:
                position = self._names.index(name) + 1
            elif len(set(values)) > 1 or (name != ABI and set(values) - {ABSENT}):
                self._names.insert(position, name)
                self._header.insert(position, name)
                for row in self._old:
                    row.cells.insert(position, escape(row.key[place]))
                    row.line = ""
                self._lines, position = (), position + 1

    def _line(self, row: _Row, style: LinkStyle) -> str:
        if row.line and not row.added:
            return row.line
        values: dict[str | None, str] = dict(zip(KEY_COLUMNS, row.key, strict=True))
        # Markdown hides cells past the header's last, but they are someone's text, and stay.
        cells = row.cells or [escape(values.get(name, "")) for name in self._names]
        links = self._names.index(LINKS)
        if row.added:
            cells[links] = with_links(cells[links], row.added, style)
        if row.line and len(split_row(row.line)) > links:
            return replace_cell(row.line, links, cells[links])
        return self._document.native(format_row(self._padded(cells)))

    def _padded(self, cells: list[str]) -> list[str]:
        """As wide as the header's, if a formatter has aligned this table."""
        if len(self._lines) < 3:
            return cells
        header, last = (re.findall(r"[^|]*\|", line) for line in (self._lines[0], self._lines[-1]))
        if list(map(len, header)) != list(map(len, last)):
            return cells
        widths = [len(cell) - 3 for cell in header[1:]] + [0] * len(cells)
        return list(map(str.ljust, cells, widths))


def _order(key: Key, places: Sequence[int], steps: Votes, mixed: bool) -> list[tuple[object, ...]]:
    order: list[tuple[object, ...]] = []
    for place in places:
        name, value = KEY_COLUMNS[place], key[place]
        if name == ABI:
            order.append((value == ABSENT, value != "TRUE"))
        else:
            last = value == ABSENT and name not in ("PyTorch", "Variant")
            order.append((last, number_order(value, steps[name] > 0), "" if mixed else value))
    return [*order, key]
