"""The precision table as a grid of libraries and types, and the changes between two of them."""

from collections.abc import Collection

from ..model.support_table import SYMBOLS, SupportTable
from ..model.type_names import TypeNames

Rows = list[dict[str, str | None]]


def grid(table: SupportTable, names: TypeNames) -> Rows:
    rows = {tag: _symbols(table, tag) for tag in table.libraries}
    types = sorted({name for row in rows.values() for name in row}, key=names.sort_key)
    return [{"library": tag, **dict.fromkeys(types), **row} for tag, row in rows.items()]


def changes(
    previous: SupportTable, current: SupportTable, names: TypeNames, unread: Collection[str]
) -> Rows:
    """A library that one side lacks only because it could not be read has lost nothing."""
    rows: Rows = []
    for tag in sorted({*previous.libraries, *current.libraries}.difference(unread)):
        before, after = _symbols(previous, tag), _symbols(current, tag)
        for name in sorted({*before, *after}, key=names.sort_key):
            if (old := before.get(name)) != (new := after.get(name)):
                change = "changed" if old and new else "added" if new else "removed"
                subject = {"library": tag, "type": name}
                rows.append({**subject, "change": change, "previous": old, "current": new})
    return rows


def _symbols(table: SupportTable, tag: str) -> dict[str, str]:
    return {name: SYMBOLS[level] for name, level in table.levels(tag).items()}
