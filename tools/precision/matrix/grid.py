"""The precision table as a grid of libraries and types, and the changes between two of them."""

from ..model.claims import Entry
from ..model.support_table import SYMBOLS, SupportTable
from ..model.type_names import TypeNames

Rows = list[dict[str, str | None]]


def grid(table: SupportTable, names: TypeNames) -> Rows:
    used = {name for library in table.libraries.values() for name in library.entries}
    types = sorted(used, key=names.sort_key)
    return [
        {"library": tag, **{name: _symbol(library.entries.get(name)) for name in types}}
        for tag, library in table.libraries.items()
    ]


def changes(previous: SupportTable, current: SupportTable, names: TypeNames) -> Rows:
    rows: Rows = []
    for tag in sorted({*previous.libraries, *current.libraries}):
        before, after = previous.entries(tag), current.entries(tag)
        for name in sorted({*before, *after}, key=names.sort_key):
            old, new = _symbol(before.get(name)), _symbol(after.get(name))
            if old != new:
                change = "changed" if old and new else "added" if new else "removed"
                rows.append(
                    {
                        "library": tag,
                        "type": name,
                        "change": change,
                        "previous": old,
                        "current": new,
                    }
                )
    return rows


def _symbol(entry: Entry | None) -> str | None:
    return SYMBOLS[entry.level] if entry else None
