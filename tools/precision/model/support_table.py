"""Reads the precision table: ROCm's central YAML file, or the one that a library keeps.

In place of the central file, a release may have a meta file, from which its docs build makes one.
"""

import posixpath
from dataclasses import dataclass

from ...common.diagnostics import Diagnostics, Location, ToolError, did_you_mean
from ...common.fields import Reader
from ...common.text import TextFile
from ...common.yaml_input import Mapping, Node, Scalar, is_null, parse_yaml
from .catalog import TAG, Place, is_plain_path, place_of
from .claims import Basis, Claim, Level, Mention
from .type_names import TypeNames
from .version import is_ref_name

MAX_TABLE_CHARACTERS = 32 << 20

SYMBOLS = {
    Level.FULL: "✅",
    Level.PARTIAL: "⚠️",
    Level.INPUT_ONLY: "Input only",
    Level.OUTPUT_ONLY: "Output only",
    Level.UNSUPPORTED: "❌",
}
META_NAME = "precision-support-meta.yaml"


@dataclass(frozen=True)
class LibraryEntries:
    """`node` is the library's mapping in the file `source`, for the patch to edit."""

    entries: dict[str, Claim]
    node: Mapping
    source: TextFile


@dataclass(frozen=True)
class SupportTable:
    """One central file; or, if not `is_central`, the files that libraries keep themselves."""

    libraries: dict[str, LibraryEntries]
    is_central: bool

    def entries(self, tag: str) -> dict[str, Claim]:
        return self.libraries[tag].entries if tag in self.libraries else {}

    def levels(self, tag: str) -> dict[str, Level]:
        return {name: entry.level for name, entry in self.entries(tag).items()}

    @property
    def source(self) -> TextFile:
        """The file of a table that has only one."""
        return next(iter(self.libraries.values())).source


def read_own_table(source: TextFile, names: TypeNames, tag: str) -> LibraryEntries:
    """ROCm's docs build takes only the `data_types` of a library's file, whatever its tag."""
    table = read_support_table(source, names, tag)
    if table.is_central:
        raise ToolError("expected one library's 'data_types'", Location(source.name))
    return next(iter(table.libraries.values()))


def read_support_table(source: TextFile, names: TypeNames, own_tag: str = "") -> SupportTable:
    """`own_tag` names the library of a file that does not."""
    fields = Reader(diagnostics := Diagnostics())
    root = _parse_table(source, diagnostics)
    if not isinstance(root, Mapping) or not {"library_groups", "data_types"} & root.keys.keys():
        problem = "not a precision table: expected 'library_groups', or 'tag' and 'data_types'"
        raise ToolError(problem, root.location)
    is_central = "library_groups" in root.keys
    records = _library_records(root, fields) if is_central else [root]
    if _is_meta(records):
        message = "this meta file holds no types; name a library's own YAML file, or use `audit`"
        raise ToolError(message, root.location)
    libraries: dict[str, LibraryEntries] = {}
    tags: dict[str, Location] = {}
    for record in records:
        entries = _entries(fields.required(record, "data_types"), names.within({}), fields)
        is_unnamed = own_tag and not is_central and "tag" not in record.keys
        if tag := own_tag if is_unnamed else _library_tag(record, tags, fields):
            libraries[tag] = LibraryEntries(entries, record, source)
    diagnostics.raise_errors()
    return SupportTable(libraries, is_central)


def _parse_table(source: TextFile, diagnostics: Diagnostics) -> Node:
    if len(source.raw) > MAX_TABLE_CHARACTERS:
        limit = f"{MAX_TABLE_CHARACTERS >> 20} MiB"
        raise ToolError(f"a precision table may have {limit} at most", Location(source.name))
    return parse_yaml(source, diagnostics)


def _library_records(root: Mapping, fields: Reader) -> list[Mapping]:
    records = [
        record
        for group in fields.records(root.values["library_groups"], "groups")
        for record in fields.records(fields.required(group, "libraries"), "libraries")
    ]
    if not records:
        fields.error("the table has no libraries", root)
    return records


def _is_meta(records: list[Mapping]) -> bool:
    """Whether the libraries only point to their types."""
    keys = {key for record in records for key in record.keys}
    return "source" in keys and "data_types" not in keys


def _library_tag(record: Mapping, seen: dict[str, Location], fields: Reader) -> str:
    """Empty after an error."""
    if not (tag := fields.required_text(record, "tag")):
        return ""
    place = record.values["tag"].location
    if not TAG.fullmatch(tag):
        fields.error(f"the tag '{tag}' may hold only letters, digits and '-_.'", place)
    elif tag in seen:
        fields.error(f"repeated library '{tag}' (first on line {seen[tag].line})", place)
    else:
        seen[tag] = place
        return tag
    return ""


def _entries(node: Node | None, names: TypeNames, fields: Reader) -> dict[str, Claim]:
    levels = {_plain(symbol): level for level, symbol in SYMBOLS.items()}
    entries: dict[str, Claim] = {}
    for record in fields.records(node, "data types"):
        name, support = (fields.required_text(record, key) for key in ("type", "support"))
        if name and support and _plain(support) not in levels:
            hint = did_you_mean(support, SYMBOLS.values())
            fields.error(f"unknown support level '{support}'{hint}", record.values["support"])
        elif name and support:
            place = record.values["type"].location
            mention = Mention(names.canonical(name), name, place, bool(names.resolve(name)))
            entry = Claim(mention, levels[_plain(support)], Basis.LIBRARY_YAML, is_exhaustive=True)
            first = entries.setdefault(mention.type, entry)
            # Variants of a type, such as FNUZ, may each have an entry as long as they agree.
            if first is not entry and (first.mention.name == name or first.level != entry.level):
                line = first.mention.location.line
                fields.error(f"repeated type '{mention.type}' (first on line {line})", place)
    return entries


def _plain(support: str) -> str:
    return " ".join(support.replace("\ufe0f", "").replace("-", " ").casefold().split())


@dataclass(frozen=True)
class MetaLibrary:
    """`own` is the library's YAML file, and `page` the one that its `doc_link` names."""

    own: Place
    page: Place | None
    default_branch: str
    tag_prefix: str


Meta = dict[str, MetaLibrary]


def read_meta(source: TextFile) -> Meta | None:
    """None if the file is a table with the types in it."""
    if "source" not in source.raw:
        return None
    fields = Reader(diagnostics := Diagnostics())
    root = _parse_table(source, diagnostics)
    if not isinstance(root, Mapping) or "library_groups" not in root.keys:
        return None
    if not _is_meta(records := _library_records(root, fields)):
        return None
    meta: Meta = {}
    tags: dict[str, Location] = {}
    for record in records:
        tag = _library_tag(record, tags, fields)
        block = fields.mapping(fields.required(record, "source"), "a mapping with repo and path")
        if tag and block:
            meta[tag] = _library(record, block, fields)
    diagnostics.raise_errors()
    return meta


def _library(record: Mapping, block: Mapping, fields: Reader) -> MetaLibrary:
    own = place_of(block, "repo", fields, root="/")
    branch, prefix = (_optional(block, key) for key in ("default_branch", "tag_prefix"))
    for key, text in (("default_branch", branch), ("tag_prefix", prefix)):
        if text and not is_ref_name(text):
            fields.error(f"'{text}' cannot be part of a git ref", block.values[key])

    # A link is `project:page`, and its page is relative to the library's docs folder.
    head, docs, _ = f"/{own.path}".rpartition("/docs/")
    name = _optional(record, "doc_link").rpartition(":")[2].partition("#")[0].lstrip("/")
    page = posixpath.join(head, "docs", f"{name}.rst").lstrip("/")
    linked = Place(own.repository, page) if docs and name and is_plain_path(page) else None
    return MetaLibrary(own, linked, branch, prefix)


def _optional(mapping: Mapping, key: str) -> str:
    node = mapping.values.get(key)
    return node.text.strip() if isinstance(node, Scalar) and not is_null(node) else ""
