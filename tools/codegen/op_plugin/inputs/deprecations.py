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


# By `name.overload`.
Deprecations = dict[str, Deprecation]


def read_deprecations(source: TextFile, diagnostics: Diagnostics) -> Deprecations:
    reader = open_document(source, diagnostics, "the key 'deprecated'")
    reader.allow_only("deprecated")
    found: Deprecations = {}
    what, each = "{name, replace} mappings", "a mapping, as in '- name: <operator>'"
    for node in reader.records(reader.get("deprecated"), what, each, "name", "replace"):
        text = node.values.get("replace")
        replacement = None if text is None or is_null(text) else reader.snippet(text, "text")
        if not (name := reader.required_snippet(node, "name", "the operator's name.overload")):
            continue
        deprecation = Deprecation(replacement.text.strip() if replacement else None, name.location)
        first = found.setdefault(name.text, deprecation)
        if first is not deprecation:
            same = first.replacement == deprecation.replacement
            message = f"'{name.text}' is already deprecated on line {first.location.line}; keep one"
            (diagnostics.warning if same else diagnostics.error)(message, name.location)
    return found
