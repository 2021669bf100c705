"""Reads a table by its shape: a column per type, combinations of types, or a row per type."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...common.diagnostics import Diagnostic
from ..model.claims import Basis, Claim, Level, Mention, Reading, Role
from ..model.type_names import PRECISION_LETTERS, TypeNames
from . import conditions, wording
from .blocks import Cell, Table
from .wording import pattern

_TYPE_HEADING = pattern(r"type|precision|format")
_PLAIN_TYPE_HEADING = pattern(r"(supported )?(data ?|input/output )?types?|precisions?")
_SUPPORT_HEADING = pattern(r"support|status|level|availab")
_PLAIN_SUPPORT_HEADING = pattern(r"(amd |rocm )?support(s|ed| level)?")
_BACKEND_HEADING = pattern(r"(supported )?(back ?-?end|platform|vendor)s?")
_PARAMETER_HEADING = pattern(r"(param(eter)?|arg(ument)?|member|field|option|variable)s?\b")
_OPERATION_HEADING = pattern(
    r"\b(op(erat(or|ion))?|function|routine|api|algorithm|layer|kernel|primitive)s?\b"
)
_REMARK_HEADING = pattern(r"description|notes?|remarks?|comments?|deprecated|default")
_CROSS = ("x", "X")


@dataclass(frozen=True, eq=False)
class _Column:
    """`label` is the heading's last row. `mentions` and `marks` have an item for each cell."""

    heading: str
    label: Cell
    cells: tuple[Cell, ...]
    mentions: tuple[list[Mention], ...]
    marks: tuple[Level | None, ...]

    @cached_property
    def type_share(self) -> float:
        named = [any(mention.mapped for mention in cell) for cell in self.mentions if cell]
        return sum(named) / len(named) if named else 0

    @property
    def holds_marks(self) -> bool:
        marks = [mark for mark in self.marks if mark is not Level.ABSENT]
        enough = 2 * marks.count(None) <= len(marks) or _SUPPORT_HEADING.search(self.heading)
        expected = any(marks) or _PLAIN_SUPPORT_HEADING.fullmatch(self.heading)
        return bool(expected and enough) and not self.type_share

    @property
    def holds_symbols(self) -> bool:
        return not all(cell.text.isascii() for cell in self.cells)


def read_table(table: Table, names: TypeNames) -> Reading:
    context = table.context
    if not table.body or wording.is_about_other_values(*context.nearest_first[:3]):
        return Reading()
    reader = _TableReader(table, names)
    claims = tuple(reader.claims())
    return Reading(claims, tuple(dict.fromkeys(reader.gaps)))


class _TableReader:
    def __init__(self, table: Table, names: TypeNames):
        self._names = names
        self._context = table.context
        self.gaps: list[Diagnostic] = []
        head, self._rows = table.head, table.body
        if not head and len(self._rows) > 1 and self._is_heading(*self._rows[:2]):
            head, self._rows = self._rows[:1], self._rows[1:]
        self._crosses_mean_yes = _crosses_mean_yes(self._rows)
        self._columns = [
            self._column([row[index] for row in head], [row[index] for row in self._rows])
            for index in range(len(self._rows[0]))
        ]
        facts = (c for c in self._columns if not _REMARK_HEADING.fullmatch(c.heading))
        self._all_marks = [column for column in facts if column.holds_marks]
        neutral = [c for c in self._all_marks if not wording.names_only_nvidia(c.heading)]
        self._marks = [c for c in neutral if wording.names_amd(c.heading)] or neutral
        self._backends = [c for c in self._columns if _BACKEND_HEADING.fullmatch(c.heading)]

    def claims(self) -> Iterator[Claim]:
        if self._all_marks and not self._marks:
            return
        says_amd = self._backends or any(wording.names_amd(c.heading) for c in self._marks)
        if not says_amd and wording.is_about_nvidia(self._context):
            return
        if any(self._heading_types(column) for column in self._marks):
            yield from self._column_per_type()
        elif roles := self._combination_roles():
            yield from self._combinations(roles)
        elif column := self._type_column():
            yield from self._row_per_type(column)

    def _column_per_type(self) -> Iterator[Claim]:
        for column in self._marks:
            mentions = self._heading_types(column) or self._mentions(column.label)
            for index, row in self._amd_rows():
                if wording.names_only_nvidia(row[0].text):
                    continue
                role = wording.stated_role(row[0].text, *self._context.nearest_first)
                if level := self._level(column, index):
                    context = f"{row[0].text}: {column.cells[index].text}"
                    for mention in mentions:
                        yield _marked(mention, level, role, context)

    def _heading_types(self, column: _Column) -> list[Mention]:
        """Columns may be headed by the letters of BLAS, if `s` and `d` are among them."""
        label = column.label
        letters = {each.label.text.lower() for each in self._marks}
        if {"s", "d"} <= letters and (name := PRECISION_LETTERS.get(label.text.lower())):
            return [Mention(name, label.text, label.location)]
        return self._mentions(label) if self._is_typed(label) else []

    def _mentions(self, cell: Cell) -> list[Mention]:
        return self._names.mentions(cell.text, cell.location)

    def _combination_roles(self) -> list[tuple[_Column, tuple[Role, ...]]]:
        """The roles in each column: one, or several where cells read `input / output / compute`."""
        found = []
        for column in self._columns:
            if not column.type_share or wording.is_about_other_values(column.heading):
                continue
            packed = tuple(filter(None, map(wording.column_role, column.heading.split("/"))))
            fitting = sum(len(_slots(cell)) == len(packed) for cell in column.cells)
            if len(set(packed)) > 1 and 2 * fitting > len(column.cells):
                found.append((column, packed))
            elif role := wording.column_role(column.heading):
                found.append((column, (role,)))
        return found if len({role for _, roles in found for role in roles}) > 1 else []

    def _combinations(self, columns: list[tuple[_Column, tuple[Role, ...]]]) -> Iterator[Claim]:
        # Only a table that shows both sides can show that a type has just one.
        two_sided = {Role.INPUT, Role.OUTPUT} <= {role for _, roles in columns for role in roles}
        for index, _ in self._amd_rows():
            levels = {self._level(column, index) for column in self._marks if _is_support(column)}
            if (levels and levels <= {None, Level.UNSUPPORTED}) or self._is_withdrawn(index):
                continue
            context = _join([column.cells[index] for column, _ in columns])
            for column, roles in columns:
                cell = column.cells[index]
                slots = _slots(cell) if len(roles) > 1 else [cell.text]
                if len(slots) != len(roles):
                    self._gap(f"expected {len(roles)} types between '/' in '{cell.text}'", cell)
                    continue
                for role, text in zip(roles, slots, strict=True):
                    role = role if two_sided or role is Role.COMPUTE else Role.DATA
                    for mention in self._names.mentions(text, cell.location):
                        yield Claim(mention, Level.LISTED, Basis.COMBINATION, role, context, True)

    def _type_column(self) -> _Column | None:
        """The column that names each row's type, if this table is about data types at all."""
        columns = [c for c in self._columns if not wording.names_only_nvidia(c.heading)]
        headed = [c for c in columns if _TYPE_HEADING.search(c.heading)]
        candidates = [
            *(c for c in headed if c.type_share >= 0.5),
            *(c for c in columns if c.type_share >= 0.5 and not _REMARK_HEADING.match(c.heading)),
            *(c for c in headed if c.type_share),
            *(c for c in headed if self._marks and _PLAIN_TYPE_HEADING.fullmatch(c.heading)),
        ]
        candidates = [c for c in candidates if not wording.is_about_other_values(c.heading)]
        if not candidates or _PARAMETER_HEADING.match(self._columns[0].heading):
            return None
        on_topic = wording.is_about_types(self._context) or candidates[0] is self._columns[0]
        return candidates[0] if self._marks or on_topic else None

    def _row_per_type(self, column: _Column) -> Iterator[Claim]:
        table_role = wording.stated_role(column.heading, *self._context.nearest_first)
        spellings = [column, *(other for other in self._columns if other.type_share >= 0.5)]
        marks = list(filter(_is_support, self._marks))
        marks = marks or [c for c in self._marks if not c.heading or c.holds_symbols]
        first = self._columns[0]
        is_operation = _OPERATION_HEADING.search(first.heading) and not first.type_share
        if is_operation and column is not first:
            yield from self._row_per_operation(column, marks, table_role)
            return
        introduced = wording.introduced_level(self._context.caption or self._context.title)
        for index, row in self._amd_rows():
            # A name that cannot be mapped may be spelled again in another column.
            readings = (other.mentions[index] for other in spellings)
            mapped = (found for found in readings if found and all(m.mapped for m in found))
            for mention in next(mapped, column.mentions[index]):
                role = Role.COMPUTE if "compute" in mention.name.lower() else table_role
                caveat = self._caveat(index, column)
                remarks = [c for c in self._columns if _REMARK_HEADING.match(c.heading)]
                texts = (c.cells[index].text for c in (column, *marks, *remarks))
                if role is Role.DATA and any(map(conditions.limits_an_item, texts)):
                    yield conditions.condition_on(mention, _join(row))
                if not marks:
                    listed = Level.LISTED if introduced is Level.FULL else introduced
                    level, whole = caveat or listed, listed is Level.LISTED
                    yield Claim(mention, level, Basis.TYPE_TABLE, role, _join(row), whole)
                elif caveat:
                    yield Claim(mention, caveat, Basis.PROSE, role, _join(row))
                for other in marks:
                    if mark := self._level(other, index):
                        if mark is not Level.UNSUPPORTED:
                            mark = wording.caveat(mention.name) or mark
                        context = f"{mention.name} | {other.heading}: {other.cells[index].text}"
                        yield _marked(mention, mark, _side(other.heading) or role, context)

    def _row_per_operation(
        self, column: _Column, marks: Sequence[_Column], role: Role
    ) -> Iterator[Claim]:
        """A tick here says that the operation exists, and gives none of its types a level."""
        for index, row in self._amd_rows():
            levels = {other.marks[index] for other in marks}
            if levels and levels <= {None, Level.UNSUPPORTED, Level.ABSENT}:
                continue
            if marks or not self._is_withdrawn(index):
                for mention in column.mentions[index]:
                    if wording.caveat(mention.name) is not Level.UNSUPPORTED:
                        yield Claim(mention, Level.LISTED, Basis.TYPE_TABLE, role, _join(row))

    def _caveat(self, index: int, *named: _Column) -> Level | None:
        """What a row's remarks, or the brackets after its name, take back."""
        remarks = (c for c in self._columns if _REMARK_HEADING.match(c.heading) or c in named)
        return next(filter(None, (wording.caveat(c.cells[index].text) for c in remarks)), None)

    def _is_withdrawn(self, index: int) -> bool:
        return self._caveat(index) is Level.UNSUPPORTED

    def _amd_rows(self) -> Iterator[tuple[int, tuple[Cell, ...]]]:
        for index, row in enumerate(self._rows):
            if len(row) > 1 and row[0] is row[-1]:  # A subheading across the table.
                continue
            if not any(wording.names_only_nvidia(c.cells[index].text) for c in self._backends):
                yield index, row

    def _level(self, column: _Column, index: int) -> Level | None:
        cell, level = column.cells[index], column.marks[index]
        if level is None:
            self._gap(f"'{cell.text}' is not a known level of support", cell)
        return None if level is Level.ABSENT else level

    def _gap(self, message: str, cell: Cell) -> None:
        self.gaps.append(Diagnostic(message, cell.location))

    def _is_typed(self, cell: Cell) -> bool:
        return any(mention.mapped for mention in self._mentions(cell))

    def _is_heading(self, first: Sequence[Cell], second: Sequence[Cell]) -> bool:
        """Whether the first row is a heading that the page did not mark as one."""
        marked = [
            any(wording.mark(cell.text) not in (None, Level.ABSENT) for cell in row)
            for row in (first, second)
        ]
        titled = any(_TYPE_HEADING.search(c.text) or wording.column_role(c.text) for c in first)
        return marked == [False, True] or (titled and not any(map(self._is_typed, first)))

    def _column(self, head: list[Cell], cells: list[Cell]) -> _Column:
        return _Column(
            " ".join(dict.fromkeys(cell.text for cell in head if cell.text)),
            head[-1] if head else Cell("", cells[0].location),
            tuple(cells),
            tuple(map(self._mentions, cells)),
            tuple(map(self._mark, cells)),
        )

    def _mark(self, cell: Cell) -> Level | None:
        is_yes = self._crosses_mean_yes and cell.text.rstrip("* ") in _CROSS
        return Level.LISTED if is_yes else wording.mark(cell.text)


def _crosses_mean_yes(rows: Sequence[Sequence[Cell]]) -> bool:
    """An x means "implemented" among blanks or in several columns, but not beside a tick."""
    texts = [[cell.text for cell in row[1:]] for row in rows]
    crossed = {n for row in texts for n, text in enumerate(row) if text in _CROSS}
    others = {wording.mark(row[n]) for row in texts for n in crossed if row[n] not in _CROSS}
    has_ticks = crossed and any(wording.mark(text) is Level.FULL for row in texts for text in row)
    return not has_ticks and (len(crossed) > 1 or Level.ABSENT in others)


def _marked(mention: Mention, level: Level, role: Role, context: str) -> Claim:
    basis = Basis.TYPE_TABLE if level is Level.LISTED else Basis.SUPPORT_TABLE
    return Claim(mention, level, basis, role, context, is_exhaustive=True)


def _is_support(column: _Column) -> bool:
    """Tells a column of support from one of other yes-or-no facts, such as "Signed"."""
    heading = column.heading
    return bool(_SUPPORT_HEADING.search(heading) or wording.names_amd(heading) or _side(heading))


def _side(heading: str) -> Role | None:
    role = wording.column_role(heading)
    return None if role is Role.DATA else role


def _slots(cell: Cell) -> list[str]:
    return re.sub(r"\bN/A\b", "-", cell.text).split("/")


def _join(cells: Sequence[Cell]) -> str:
    return " | ".join(cell.text for cell in cells if cell.text)
