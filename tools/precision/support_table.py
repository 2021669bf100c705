"""Reads the precision table: ROCm's central YAML file, or the one that a library keeps."""

from dataclasses import dataclass

from ..common.diagnostics import Diagnostics, ToolError, did_you_mean
from ..common.text import TextFile
from ..common.yaml_input import Mapping, Node, parse_yaml
from .catalog import TAG
from .fields import Fields
from .model import Entry, Level
from .type_names import TypeNames

SYMBOLS = {
    Level.FULL: "✅",
    Level.PARTIAL: "⚠️",
    Level.INPUT_ONLY: "Input only",
    Level.OUTPUT_ONLY: "Output only",
    Level.UNSUPPORTED: "❌",
}


@dataclass(frozen=True)
class LibraryEntries:
    """`node` is the library's mapping in the file, for the patch to edit."""

    entries: dict[str, Entry]
    node: Mapping


@dataclass(frozen=True)
class SupportTable:
    source: TextFile
    libraries: dict[str, LibraryEntries]
    is_central: bool

    def entries(self, tag: str) -> dict[str, Entry]:
        return self.libraries[tag].entries if tag in self.libraries else {}


def read_support_table(source: TextFile, names: TypeNames) -> SupportTable:
    fields = Fields(diagnostics := Diagnostics())
    root = parse_yaml(source, diagnostics)
    if not isinstance(root, Mapping) or not {"library_groups", "data_types"} & root.keys.keys():
        raise ToolError(
            "not a precision table: expected 'library_groups', or 'tag' and 'data_types'",
            root.location,
        )
    records = [root]
    if is_central := "library_groups" in root.keys:
        groups = fields.records(root.values["library_groups"], "'library_groups'")
        records = [
            record
            for group in groups
            for record in fields.records(fields.required(group, "libraries"), "'libraries'")
        ]
    libraries: dict[str, LibraryEntries] = {}
    for record in records:
        entries = _entries(fields.required(record, "data_types"), names.within({}), fields)
        if not (tag := fields.required_text(record, "tag")):
            continue
        place = record.values["tag"].location
        if not TAG.fullmatch(tag):
            diagnostics.error(f"the tag '{tag}' may hold only letters, digits and '-_.'", place)
        elif tag in libraries:
            first = libraries[tag].node.values["tag"].location.line
            diagnostics.error(f"repeated library '{tag}' (first on line {first})", place)
        libraries.setdefault(tag, LibraryEntries(entries, record))
    if not records:
        diagnostics.error("the table has no libraries", root.location)
    diagnostics.raise_errors()
    return SupportTable(source, libraries, is_central)


def _entries(node: Node | None, names: TypeNames, fields: Fields) -> dict[str, Entry]:
    levels = {_plain(symbol): level for level, symbol in SYMBOLS.items()}
    entries: dict[str, Entry] = {}
    for record in fields.records(node, "'data_types'"):
        name, support = (fields.required_text(record, key) for key in ("type", "support"))
        if not name or not support:
            continue
        if _plain(support) not in levels:
            fields.diagnostics.error(
                f"unknown support level '{support}'{did_you_mean(support, SYMBOLS.values())}",
                record.values["support"].location,
            )
            continue
        place = record.values["type"].location
        entry = Entry(names.canonical(name), name, levels[_plain(support)], place)
        first = entries.setdefault(entry.type, entry)
        # Variants of a type, such as FNUZ, may each have an entry as long as they agree.
        if first is not entry and (first.name == name or first.level != entry.level):
            fields.diagnostics.error(
                f"repeated type '{entry.type}' (first on line {first.location.line})", place
            )
    return entries


def _plain(support: str) -> str:
    return " ".join(support.replace("\ufe0f", "").replace("-", " ").casefold().split())
