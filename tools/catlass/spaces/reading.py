"""Reads search spaces, and ranks users' spaces above the built-in ones."""

from collections.abc import Sequence

from ...common.diagnostics import Diagnostics
from ...common.fields import Fields, open_versioned
from ...common.text import TextFile
from ...common.yaml_input import Node, Scalar
from ..backends import ARCH_SPELLINGS, BACKENDS
from ..catalog import Catalog
from ..model import SpaceEntry

_KEYS = ("family", "arch", "converted")
_ALIASES = {old: new for each in BACKENDS.values() for old, new in each.family_aliases.items()}


def read_spaces(source: TextFile, catalog: Catalog, diagnostics: Diagnostics) -> list[SpaceEntry]:
    nodes = open_versioned(source, diagnostics, "spaces").items("spaces")
    return read_entries(nodes, catalog, diagnostics)


def read_entries(
    nodes: Sequence[Node], catalog: Catalog, diagnostics: Diagnostics
) -> list[SpaceEntry]:
    entries = []
    for node in nodes:
        fields = Fields(node, diagnostics)
        named = fields.node("family")
        name = _ALIASES.get(named.text) if isinstance(named, Scalar) else None
        family = catalog.families[name or fields.word(named, "family", catalog.families)]
        if fields.failed:
            keys = (key for known in catalog.families.values() for key in known.space_keys)
            fields.allow_only(*_KEYS, *keys)
            continue
        if "arch" in fields and (arch_node := fields.node("arch")):
            arch = fields.word(arch_node, "architecture", ARCH_SPELLINGS)
            if not fields.failed and ARCH_SPELLINGS[arch] != family.arch:
                fields.error(f"{family.name} is for {family.arch}, not {arch}", arch_node.location)
        fields.allow_only(*_KEYS, *family.space_keys)
        space = family.read_space(fields)
        converted = fields.text(fields.get("converted"), "what `convert` wrote")
        if not fields.failed:
            entries.append(SpaceEntry(family, space, node.location, converted))
    return entries


def in_priority_order(high: Sequence[SpaceEntry], normal: Sequence[SpaceEntry]) -> list[SpaceEntry]:
    """A family's high-priority entries come first, and replace its normal ones."""
    replaced = {entry.family.name for entry in high}
    return [*high, *(entry for entry in normal if entry.family.name not in replaced)]
