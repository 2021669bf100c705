"""YAML as a tree in which every value knows its place.

The tree is built from the C parser's events: PyYAML's own composer recurses without a limit, and
its constructor lets a repeated key win in silence.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from .diagnostics import (
    ODD_SPACE,
    Diagnostics,
    Location,
    ToolError,
    character_name,
    did_you_mean,
    odd_space_hint,
)
from .text import TextFile

MAX_DEPTH = 100
MAX_ALIASED_NODES = 1_000_000

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_REMEMBERED_SCALARS = 10_000
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
# Where YAML needs a plain space or colon: in the indent, after a dash, and after a key.
_LOOKALIKE = re.compile(rf"[ -]*(?:[\w\"'.-]+ *:?)?({ODD_SPACE}|\uff1a)")


@dataclass(frozen=True, slots=True)
class Scalar:
    """`text` is as written (`1.10`); `value` is as YAML reads it (1.1). Dates stay strings."""

    location: Location
    text: str
    value: str | int | float | bool | None
    style: str
    source: TextFile = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Sequence:
    location: Location
    items: list["Node"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Mapping:
    """`values` and `keys` are both indexed by a key's text, in file order."""

    location: Location
    values: dict[str, "Node"] = field(default_factory=dict)
    keys: dict[str, Scalar] = field(default_factory=dict)

    def reject_unknown_keys(self, known: tuple[str, ...], diagnostics: Diagnostics) -> None:
        for name, key in self.keys.items():
            if name not in known:
                diagnostics.error(f"unknown key '{name}'{did_you_mean(name, known)}", key.location)


Node = Scalar | Sequence | Mapping


@dataclass(frozen=True, slots=True)
class Snippet:
    """Text for a parser of its own, whose errors point into the file. It is part of `scalar`."""

    text: str
    scalar: Scalar = field(compare=False, repr=False)
    start: int = field(default=0, compare=False)

    @property
    def location(self) -> Location:
        return self.at(0)

    def at(self, offset: int) -> Location:
        """The place of a character, past any quotes, escapes and folded lines before it."""
        origin, lines = self.scalar.location, self.scalar.source.yaml_lines
        line, column = origin.line - 1, origin.column - 1
        found = line, column
        for character in re.sub(r"[ \t\n]", "", self.scalar.text[: self.start + offset + 1]):
            while line < len(lines) and (column := lines[line].find(character, column)) < 0:
                if self.scalar.style == '"' and "\\" in lines[line]:
                    # A numeric escape hides the character.
                    return origin
                line, column = line + 1, 0
            if line == len(lines):
                return origin
            found = line, column
            column += 1
        past_end = 0 < len(self.text) <= offset
        return Location(origin.file, found[0] + 1, found[1] + 1 + past_end)

    def split(self) -> list["Snippet"]:
        """The comma-separated parts, without the space around them."""
        parts, start = [], self.start
        for part in self.text.split(","):
            indent = len(part) - len(part.lstrip())
            parts.append(Snippet(part.strip(), self.scalar, start + indent))
            start += len(part) + 1
        return parts


def parse_yaml(source: TextFile, diagnostics: Diagnostics) -> Node:
    """Parses one document. Repeated keys go to `diagnostics`; broken syntax raises."""
    text = source.text
    try:
        return _Builder(source, diagnostics).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = Location(source.name, *((mark.line + 1, mark.column + 1) if mark else ()))
        context = ""
        if error.context and error.context_mark:
            context = f" ({error.context}, from line {error.context_mark.line + 1})"
        hint = _hint(source.yaml_lines, place.line)
        raise ToolError(f"invalid YAML: {error.problem}{context}{hint}", place) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        raise ToolError(f"invalid YAML: {error.reason}", Location(source.name, line)) from None


def _hint(lines: list[str], line: int) -> str:
    """Names the causes that the parser's message does not, and that are hard to see."""
    near = lines[max(line - 2, 0) : line]
    if any("\t" in row[: len(row) - len(row.lstrip())] for row in near):
        return "; indent with spaces, not tabs"
    # Such a line reads as the start of a long value, so the parser fails further down.
    for number in range(min(line, len(lines)), max(line - 100, 0), -1):
        row = lines[number - 1][:1000]
        found = _LOOKALIKE.match(row) or (number >= line - 1 and re.search(f"({ODD_SPACE})", row))
        if found:
            where = f"line {number}, column {found.start(1) + 1}"
            return f"; replace the {character_name(found[1])} at {where} with a plain one"
    return "; remove the Markdown fence" if near and near[-1].startswith("```") else ""


def describe(node: Node) -> str:
    """What a message says that it found."""
    if not isinstance(node, Scalar):
        return "a list" if isinstance(node, Sequence) else "a mapping"
    return "nothing" if node.value is None else f"'{node.text[:60]}'{odd_space_hint(node.text)}"


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.value is None


def to_plain(node: Node) -> Any:
    """The same data as dictionaries, lists and scalars."""
    if isinstance(node, Scalar):
        return node.value
    if isinstance(node, Sequence):
        return [to_plain(item) for item in node.items]
    return {name: to_plain(value) for name, value in node.values.items()}


class _Builder:
    def __init__(self, source: TextFile, diagnostics: Diagnostics):
        self._source, self._name = source, source.name
        self._loader: Any = _Loader(source.text)
        self._diagnostics = diagnostics
        self._anchors: dict[str, Node] = {}
        self._scalars: dict[tuple[Any, ...], tuple[str, Any]] = {}
        self._aliased_nodes = 0

    def document(self) -> Node:
        next_event = self._loader.get_event
        next_event()
        if isinstance(next_event(), yaml.StreamEndEvent):
            return Scalar(Location(self._name, 1, 1), "", None, "", self._source)
        root = self._node(next_event(), 0)
        next_event()
        while not isinstance(event := next_event(), yaml.StreamEndEvent):
            # A file may end with a bare `---`.
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                raise ToolError("a second YAML document starts here; keep one", self._place(event))
        return root

    def _place(self, event: Any) -> Location:
        return Location(self._name, event.start_mark.line + 1, event.start_mark.column + 1)

    def _node(self, event: Any, depth: int) -> Node:
        place = self._place(event)
        if depth > MAX_DEPTH:
            raise ToolError(_TOO_DEEP, place)
        if isinstance(event, yaml.AliasEvent):
            if not (node := self._anchors.get(str(event.anchor))):
                raise ToolError(f"alias '*{event.anchor}' has no finished anchor before it", place)
            self._measure(node, depth, place)
            return node
        if isinstance(event, yaml.ScalarEvent):
            # Most keys and words recur, so each is typed and stored once.
            key = event.value, event.tag, event.implicit
            if (known := self._scalars.get(key)) is None:
                known = event.value, self._value(event, place)
                if len(self._scalars) < _REMEMBERED_SCALARS:
                    self._scalars[key] = known
            node = Scalar(place, *known, event.style or "", self._source)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Sequence(place)
            while not isinstance(item := self._loader.get_event(), yaml.SequenceEndEvent):
                node.items.append(self._node(item, depth + 1))
        else:
            node = self._mapping(place, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _measure(self, node: Node, depth: int, alias: Location) -> None:
        """Holds what an alias stands for against the limits, as if it were written out."""
        self._aliased_nodes += 1
        if self._aliased_nodes > MAX_ALIASED_NODES:
            raise ToolError(f"aliases expand past the limit of {MAX_ALIASED_NODES:,} values", alias)
        if depth > MAX_DEPTH:
            raise ToolError(_TOO_DEEP, alias)
        if not isinstance(node, Scalar):
            for child in node.items if isinstance(node, Sequence) else node.values.values():
                self._measure(child, depth + 1, alias)

    def _value(self, event: Any, place: Location) -> Any:
        tag = event.tag or self._loader.resolve(yaml.ScalarNode, event.value, event.implicit)
        if tag not in _TYPED_TAGS:
            return event.value
        try:
            construct = self._loader.yaml_constructors[tag]
            return construct(self._loader, yaml.ScalarNode(tag, event.value))
        except (ValueError, KeyError, IndexError, OverflowError):
            kind = tag.rpartition(":")[2]
            raise ToolError(f"'{event.value[:40]}' is not a valid {kind}", place) from None

    def _mapping(self, place: Location, depth: int) -> Mapping:
        mapping = Mapping(place)
        merged: list[Node] = []
        while not isinstance(event := self._loader.get_event(), yaml.MappingEndEvent):
            key = self._node(event, depth + 1)
            value = self._node(self._loader.get_event(), depth + 1)
            if not isinstance(key, Scalar):
                self._diagnostics.error("a key must be a plain value", key.location)
            elif key.text == "<<" and not key.style:
                merged += value.items if isinstance(value, Sequence) else [value]
            elif key.text in mapping.keys:
                first = mapping.keys[key.text].location.line
                message = f"repeated key '{key.text}' (first on line {first}); keep one"
                self._diagnostics.error(message, key.location)
            else:
                mapping.keys[key.text], mapping.values[key.text] = key, value
        for base in merged:
            if not isinstance(base, Mapping):
                self._diagnostics.error("only mappings can be merged with '<<'", base.location)
                continue
            for name, value in base.values.items():
                mapping.keys.setdefault(name, base.keys[name])
                mapping.values.setdefault(name, value)
        return mapping
