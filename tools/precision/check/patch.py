"""Adds the safe findings to the YAML's text, leaving every other byte as it is."""

import difflib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...common import yaml_input
from ...common.diagnostics import Diagnostic, Location, ToolError
from ...common.text import TextFile
from ..model.claims import Action, Outcome
from ..model.support_table import SYMBOLS, SupportTable, read_own_table, read_support_table
from ..model.type_names import TypeNames


def make_patch(
    table: SupportTable, outcomes: Sequence[Outcome], names: TypeNames, paths: Mapping[str, str]
) -> tuple[bytes, list[Diagnostic]]:
    """A unified diff, and a warning for each safe finding that it could not hold.

    `paths` gives the path that the diff uses for each of the table's files.
    """
    diffs, warnings = [], []
    for name in dict.fromkeys(library.source.name for library in table.libraries.values()):
        libraries = {tag: each for tag, each in table.libraries.items() if each.source.name == name}
        original = patched = replace(table, libraries=libraries)
        if original.source.encoding != "utf-8":
            raise ToolError("a diff cannot edit this encoding; save it as UTF-8", Location(name))
        for outcome in (o for o in outcomes if o.action is Action.ADD and o.library in libraries):
            if result := _try(patched, outcome, names):
                patched = result
            else:
                message = f"add {outcome.type} to {outcome.library} by hand: this list is shared"
                place = libraries[outcome.library].node.keys["data_types"].location
                warnings.append(Diagnostic(f"{message} or unusually laid out", place, "warning"))
        diffs.append(_diff(original.source, patched.source, paths[name]))
    return "".join(diffs).encode(errors="surrogateescape"), warnings


def _diff(original: TextFile, patched: TextFile, path: str) -> str:
    before, after = (
        re.findall(r"[^\n]*\n|[^\n]+", each.encode(each.raw).decode())
        for each in (original, patched)
    )
    # `patch` needs a tab to find the end of a name with spaces.
    name = f"{path}\t" if " " in path else path
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    )


def _try(table: SupportTable, addition: Outcome, names: TypeNames) -> SupportTable | None:
    """The edited table, if reading it back shows this addition and no other change."""
    try:
        edited = replace(table.source, raw=_insert(table, addition, names))
        if table.is_central:
            result = read_support_table(edited, names)
        else:
            own = read_own_table(edited, names, addition.library)
            result = replace(table, libraries={addition.library: own})
    except ToolError:
        return None
    expected = {tag: table.levels(tag) for tag in table.libraries}
    expected[addition.library][str(addition.type)] = addition.source_says
    return result if {tag: result.levels(tag) for tag in result.libraries} == expected else None


def _insert(table: SupportTable, addition: Outcome, names: TypeNames) -> str:
    raw = table.source.raw
    newline = match[0] if (match := re.search(r"\r\n?|\n", raw)) else "\n"
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)", raw + newline)
    library = table.libraries[addition.library].node
    types = library.values["data_types"]
    items = types.items if isinstance(types, yaml_input.Sequence) else []
    records = [item for item in items if isinstance(item, yaml_input.Mapping)]
    name = str(addition.type)
    # Libraries' own files spell this type out.
    spelling = "float4 (E2M1)" if name == "float4" and not table.is_central else name
    values = {"type": spelling, "support": SYMBOLS[addition.source_says]}
    as_json = json.dumps(values, ensure_ascii=False)

    def rank(record: yaml_input.Mapping) -> tuple[int, str]:
        return names.sort_key(names.canonical(str(yaml_input.to_plain(record.values["type"]))))

    following = next((r for r in records if rank(r) > names.sort_key(name)), None)
    row, column = types.location.line - 1, types.location.column - 1
    if not records:
        key = library.keys["data_types"].location
        head, rest = lines[row][:column], re.sub(r"^(\[ *\]|null|~)", "", lines[row][column:])
        if lines[library.location.line - 1][library.location.column - 1 :].startswith("{"):
            lines[row] = f"{head}[{as_json}]{rest}"
        else:
            lines[row] = head.rstrip() + rest
            indent = " " * (key.column + 1)
            entry = [f'- type: "{spelling}"', f'  support: "{values["support"]}"']
            lines[row + 1 : row + 1] = [indent + line + newline for line in entry]
    elif lines[row][column:].startswith("["):
        place = (following or records[-1]).location
        line, column = lines[place.line - 1], place.column - 1
        lines[place.line - 1] = f"{line[:column]}{as_json}, {line[column:]}"
    else:
        row = _start(following, lines) if following else _end(records[-1], lines)
        entry = _entry_like(following or records[-1], values, lines)
        lines[row:row] = [line + newline for line in entry]
    return "".join(lines).removesuffix(newline)


def _start(record: yaml_input.Mapping, lines: list[str]) -> int:
    """The index of an entry's first line; the comments above it are part of it."""
    row = _dash(record, lines)
    while row and lines[row - 1].lstrip().startswith("#"):
        row -= 1
    return row


def _dash(record: yaml_input.Mapping, lines: list[str]) -> int:
    row = record.location.line - 1
    while row and not lines[row].lstrip().startswith("-"):
        row -= 1
    return row


def _end(record: yaml_input.Mapping, lines: list[str]) -> int:
    """The index after an entry's last line."""
    dash = _dash(record, lines)
    end = dash + 1
    for row in range(end, len(lines)):
        if lines[row].strip() and not lines[row].lstrip().startswith("#"):
            if len(lines[row]) - len(lines[row].lstrip()) <= lines[dash].find("-"):
                break
            end = row + 1
    return end


def _entry_like(model: yaml_input.Mapping, values: dict[str, str], lines: list[str]) -> list[str]:
    """An entry with the indentation, key order and quotes of its neighbour."""
    pairs = [
        f"{key}: {quote}{values[key]}{quote}"
        for key, node in model.values.items()
        if key in values and isinstance(node, yaml_input.Scalar)
        for quote in [node.style if node.style in ("'", '"') else ""]
    ]
    column = model.location.column - 1
    dash = (" " * lines[_dash(model, lines)].find("-") + "- ").ljust(column)
    if lines[model.location.line - 1][column:].startswith("{"):
        return [f"{dash}{{{', '.join(pairs)}}}"]
    return [dash + pairs[0], " " * len(dash) + pairs[1]]
