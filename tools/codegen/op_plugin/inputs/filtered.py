"""The operator list of one version, as later stages and torch_npu read it."""

from typing import Any

from ....common.diagnostics import Diagnostics, ToolError, did_you_mean
from ....common.fields import Reader, open_document
from ....common.text import TextFile
from ....common.yaml_input import Mapping, Scalar, to_plain
from .catalog import NAME_SECTIONS, PLAIN_KEYS, Catalog, Entry, Section, has_section, read_entries
from .passed_on import canonical
from .versions import Versions

_SECTIONS = ("official", "custom", "symint", "tocpu", "unsupported", "quant", "autograd")
_NAMESPACES = ("acl_op", "op_api", "dvm")
_FLAGS = ("exposed", "internal_format_opapi")
_WHEN_ACTIVE = {"sparse": "op_api", **dict.fromkeys(_FLAGS, True)}


def filter_catalog(catalog: Catalog, tag: str) -> dict[str, list[Any]]:
    return {
        section: [name for name, tags in catalog.name_lists[section] if tag in tags]
        if section in NAME_SECTIONS
        else [_filter_entry(entry, tag) for entry in catalog.kept(tag, Section(section))]
        for section in _SECTIONS
        if has_section(section, tag)
    }


def _filter_entry(entry: Entry, tag: str) -> dict[str, Any]:
    filtered: dict[str, Any] = {}
    for key, node in entry.node.values.items():
        if key == "func":
            filtered[key] = canonical(entry.func.text, entry.schema)
        elif key in PLAIN_KEYS:
            filtered[key] = to_plain(node)
        elif key in _WHEN_ACTIVE and entry.has(key, tag):
            filtered[key] = _WHEN_ACTIVE[key]
    if "acl_op" in entry.availability or "op_api" in entry.availability:
        filtered["impl_ns"] = ", ".join(name for name in _NAMESPACES if entry.has(name, tag))
    return filtered


def read_filtered(source: TextFile, diagnostics: Diagnostics, tag: str) -> Catalog:
    """A filtered list, as a catalog of the one version `tag`."""
    reader = open_document(source, diagnostics, "sections of operators")
    root = reader.own
    if key := root.keys.get("all_version"):
        message = "this list covers several versions; pass the output of gen_op_plugin_functions"
        raise ToolError(message, key.location)
    root.reject_unknown_keys((*Section, *NAME_SECTIONS), diagnostics)
    tags = frozenset([tag])

    entries, faulty = read_entries(
        root, reader, lambda entry: dict.fromkeys(_active_keys(entry, reader), tags), None
    )
    return Catalog(Versions((tag,), root.location), entries, {}, faulty)


def _active_keys(entry: Mapping, reader: Reader) -> list[str]:
    entry.reject_unknown_keys((*PLAIN_KEYS, *_WHEN_ACTIVE, "impl_ns"), reader.diagnostics)
    active = [key for key in _FLAGS if reader.flag(entry.values.get(key))]
    if reader.snippet(entry.values.get("sparse"), "'op_api'"):
        active.append("sparse")
    node = entry.values.get("impl_ns")
    if isinstance(node, Scalar) and not node.value:
        return active
    if names := reader.snippet(node, "comma-separated namespaces"):
        for name in names.split():
            if name.text not in _NAMESPACES:
                hint = did_you_mean(name.text, _NAMESPACES)
                reader.error(f"unknown namespace '{name.text}'{hint}", name)
            active.append(name.text)
    return active
