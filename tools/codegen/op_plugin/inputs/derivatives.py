"""Reads derivatives.yaml and filters it. Formulas are passed on as they are."""

from dataclasses import dataclass
from typing import Any

from ....common.diagnostics import Diagnostics, did_you_mean
from ....common.fields import Reader, open_document
from ....common.schema.model import Schema
from ....common.schema.rules import read_schema
from ....common.text import TextFile
from ....common.yaml_input import Mapping, Snippet, is_null, to_plain
from .passed_on import canonical
from .versions import Versions, read_versions, reader_for

_KEYS = ("name", "version", "output_differentiability", "dispatch", "result")


@dataclass(frozen=True)
class Derivative:
    name: Snippet
    schema: Schema
    tags: frozenset[str]
    node: Mapping


@dataclass(frozen=True)
class Derivatives:
    versions: Versions
    entries: tuple[Derivative, ...]

    def filter(self, tag: str) -> list[dict[str, Any]]:
        return [
            {key: to_plain(value) for key, value in entry.node.values.items() if key != "version"}
            | {"name": canonical(entry.name.text, entry.schema)}
            for entry in self.entries
            if tag in entry.tags
        ]


def read_derivatives(
    source: TextFile, diagnostics: Diagnostics, target: str | None = None
) -> Derivatives:
    """With a `target`, a mistake that only other versions meet is a warning."""
    reader = open_document(source, diagnostics, "'all_version' and 'backward'")
    reader.allow_only("all_version", "backward")
    versions = read_versions(reader.own, reader)
    listed = reader.required(reader.own, "backward", "a list of derivatives")
    entries = []
    first_in: dict[tuple[str, str], Derivative] = {}
    for node in reader.records(listed, "derivatives", "a derivative, as in '- name: <schema>'"):
        tags = versions.read_required(node, reader)
        name = reader.required_snippet(node, "name", "the operator's schema")
        with reader_for(reader, tags, target) as own:
            if not name or not (schema := read_schema(own, name)):
                continue
            _check_keys(entry := Derivative(name, schema, tags, node), own)
        entries.append(entry)
        shared: dict[int, list[str]] = {}
        for tag in tags:
            if (first := first_in.setdefault((schema.full_name, tag), entry)) is not entry:
                shared.setdefault(first.name.location.line, []).append(tag)
        for line, overlap in shared.items():
            first_is = f"a derivative for {versions.describe(overlap)} on line {line}"
            advice = "remove one, or narrow its versions"
            with reader_for(reader, overlap, target) as own:
                own.error(f"'{schema.full_name}' already has {first_is}; {advice}", name)
    return Derivatives(versions, tuple(entries))


def _check_keys(entry: Derivative, reader: Reader) -> None:
    schema = entry.schema
    known = [
        *(value.name for value in (*schema.arguments, *schema.returns) if value.name),
        *(f"result{index}" for index in range(len(schema.returns))),
        *_KEYS,
    ]
    for text, key in entry.node.keys.items():
        if text != "version" and is_null(entry.node.values[text]):
            reader.error(f"'{text}' has no value; give it one, or remove it", key)
        for name in Snippet(text, key).split():
            if name.text not in known:
                message = f"'{name.text}' is no argument or result of '{schema.full_name}'"
                reader.error(message + did_you_mean(name.text, known), name)
