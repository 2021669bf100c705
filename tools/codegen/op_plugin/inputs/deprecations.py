"""Reads deprecated.yaml."""

from dataclasses import dataclass

from ....common.diagnostics import Diagnostics, Location
from ....common.fields import open_document
from ....common.text import TextFile
from ....common.yaml_input import is_null


@dataclass(frozen=True)
class Deprecation:
    replacement: str | None
    location: Location


def read_deprecations(source: TextFile, diagnostics: Diagnostics) -> dict[str, Deprecation]:
    """Deprecations by `name.overload`."""
    reader = open_document(source, diagnostics, "the key 'deprecated'")
    root = reader.own
    root.reject_unknown_keys(("deprecated",), diagnostics)
    found: dict[str, Deprecation] = {}
    for item in reader.sequence(root.values.get("deprecated"), "{name, replace} mappings"):
        if not (node := reader.mapping(item, "a mapping, as in '- name: <operator>'")):
            continue
        node.reject_unknown_keys(("name", "replace"), diagnostics)
        text = node.values.get("replace")
        replacement = None if text is None or is_null(text) else reader.snippet(text, "text")
        if not (name := reader.required_snippet(node, "name", "the operator's name.overload")):
            continue
        deprecation = Deprecation(replacement.text.strip() if replacement else None, name.location)
        first = found.setdefault(name.text, deprecation)
        if first is not deprecation:
            same = first.replacement == deprecation.replacement
            (diagnostics.warning if same else diagnostics.error)(
                f"'{name.text}' is already deprecated on line {first.location.line}; keep one",
                name.location,
            )
    return found
