"""Reads an operator list: every entry, for every version."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ....common.diagnostics import Diagnostics
from ....common.enums import TextEnum
from ....common.fields import Reader, open_document
from ....common.schema.model import Schema
from ....common.schema.parser import loose_name
from ....common.schema.rules import read_schema
from ....common.text import TextFile
from ....common.yaml_input import Mapping, Node, Snippet
from . import passed_on
from .recipe import Recipe, read_recipe
from .versions import Versions, read_versions, reader_for, shared


class Section(TextEnum):
    OFFICIAL = "official"
    CUSTOM = "custom"
    QUANT = "quant"
    SYMINT = "symint"
    AUTOGRAD = "autograd"


GENERATED_SECTIONS = (Section.OFFICIAL, Section.CUSTOM, Section.QUANT)
NAME_SECTIONS = ("tocpu", "unsupported")

KERNEL_KEYS = ("op_api", "acl_op", "sparse")
VERSIONED_KEYS = (*KERNEL_KEYS, "dvm", "internal_format_opapi", "exposed")
_STRUCTURE_KEYS = ("structured", "structured_delegate", "use_const_ref_for_mutable_tensors")
PLAIN_KEYS = ("func", "impl_name", *_STRUCTURE_KEYS, "device_check", "tags", "dispatch")
_WITHOUT_QUANT = ("v1.11", "v2.0", "v2.1")

Availability = dict[str, frozenset[str]]
Named = tuple[str, frozenset[str]]


@dataclass(frozen=True, eq=False)
class Entry:
    """`availability` has the versioned keys that are present; `kept` is where it has a kernel."""

    section: Section
    func: Snippet
    schema: Schema
    availability: Availability
    kept: frozenset[str]
    impl_name: str | None
    const_mutable_tensors: bool
    structured: bool
    delegate: Snippet | None
    recipe: Recipe | None
    tags: tuple[str, ...]
    checks_devices: bool
    node: Mapping

    def has(self, key: str, tag: str) -> bool:
        return tag in self.availability.get(key, ())


@dataclass(frozen=True)
class Catalog:
    """`faulty` names the operators already reported, so that one mistake gives one message."""

    versions: Versions
    entries: tuple[Entry, ...]
    name_lists: dict[str, list[Named]]
    faulty: frozenset[str]

    def kept(self, tag: str, *sections: Section) -> list[Entry]:
        return [e for name in sections for e in self._by_section[name] if tag in e.kept]

    @cached_property
    def _by_section(self) -> dict[Section, list[Entry]]:
        return {name: [e for e in self.entries if e.section is name] for name in Section}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(entry.schema.full_name for entry in self.entries)

    def operator_names(self) -> list[str]:
        """Every operator that C++ may be generated for, in any version."""
        names = (e.schema.full_name for e in self.entries if e.section in GENERATED_SECTIONS)
        return list(dict.fromkeys([*names, *sorted(self.faulty)]))


def has_section(section: str, tag: str) -> bool:
    if section in NAME_SECTIONS:
        return tag in ("v1.11", "v2.0")
    return section != "quant" or tag not in _WITHOUT_QUANT


def read_catalog(source: TextFile, diagnostics: Diagnostics, target: str | None = None) -> Catalog:
    """With a `target`, a bad schema or recipe that only other versions use is a warning."""
    reader = open_document(source, diagnostics, "'all_version' and sections of operators")
    root = reader.own
    root.reject_unknown_keys(("all_version", *Section, *NAME_SECTIONS), diagnostics)
    versions = read_versions(root, reader)

    def availability(entry: Mapping) -> Availability:
        entry.reject_unknown_keys((*VERSIONED_KEYS, *PLAIN_KEYS, "gen_opapi"), diagnostics)
        keys = (key for key in entry.values if key in VERSIONED_KEYS)
        return {key: versions.read_set(entry.values[key], reader) for key in keys}

    entries, faulty = read_entries(root, reader, availability, target)
    name_lists = {name: [*_names(reader.get(name), versions, reader)] for name in NAME_SECTIONS}
    return Catalog(versions, entries, name_lists, faulty)


def read_entries(
    root: Mapping,
    reader: Reader,
    read_availability: Callable[[Mapping], Availability],
    target: str | None,
) -> tuple[tuple[Entry, ...], frozenset[str]]:
    """The sound entries of every section, and the names of the others."""
    entries, faulty = [], set()
    for section in Section:
        listed = root.values.get(section)
        for node in reader.records(listed, "entries", "an entry, as in '- func: <schema>'"):
            availability = read_availability(node)
            if not (func := reader.required_snippet(node, "func", "the operator's schema")):
                continue
            tags = (tag for key in KERNEL_KEYS for tag in availability.get(key, ()))
            kept = frozenset(tags)
            if section is Section.QUANT:
                kept = kept.difference(_WITHOUT_QUANT)
            kept = shared(kept)
            with reader_for(reader, kept, target) as own:
                if entry := _entry(section, func, availability, kept, node, own):
                    entries.append(entry)
                if own.diagnostics.has_errors and (not target or target in kept):
                    faulty.add(loose_name(func.text))
    return tuple(entries), frozenset(faulty)


def _entry(
    section: Section,
    func: Snippet,
    availability: Availability,
    kept: frozenset[str],
    node: Mapping,
    reader: Reader,
) -> Entry | None:
    values = node.values
    recipe = None
    if "gen_opapi" in values:
        recipe = read_recipe(node.keys["gen_opapi"], values["gen_opapi"], reader)
        if reader.diagnostics.has_errors:
            recipe = None
    impl_name = reader.identifier(values.get("impl_name"), "a C++ name")
    const_mutable_tensors = reader.flag(values.get("use_const_ref_for_mutable_tensors"))
    structured = reader.flag(values.get("structured"))
    delegate = reader.snippet(values.get("structured_delegate"), "an operator's name.overload")
    if delegate and recipe:
        reader.error("structured_delegate forbids gen_opapi; move it to the delegate", recipe.key)
        recipe = None
    tags = passed_on.read_tags(node, kept, reader)
    checks_devices = passed_on.checks_devices(node, reader)
    passed_on.check_dispatch(values.get("dispatch"), kept, reader)
    if not (schema := read_schema(reader, func)):
        return None
    return Entry(
        section=section,
        func=func,
        schema=schema,
        availability=availability,
        kept=kept,
        impl_name=impl_name.text if impl_name else None,
        const_mutable_tensors=const_mutable_tensors,
        structured=structured,
        delegate=delegate,
        recipe=recipe,
        tags=tags,
        checks_devices=checks_devices,
        node=node,
    )


def _names(section: Node | None, versions: Versions, reader: Reader) -> Iterator[Named]:
    what, each = "{func, version} mappings", "a mapping with 'func' and 'version'"
    for node in reader.records(section, what, each, "func", "version"):
        func = reader.required_snippet(node, "func", "the operator's name")
        tags = versions.read_required(node, reader)
        if func:
            yield func.text, tags
