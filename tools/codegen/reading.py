"""Typed access to a YAML file. A value of the wrong shape is reported, and reading goes on."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ..common import yaml_input
from ..common.diagnostics import Diagnostics, Location, ToolError
from ..common.text import TextFile
from ..common.yaml_input import Mapping, Node, Scalar, Sequence, is_null
from .schema import Schema
from .schema_parser import SchemaError, parse_schema
from .schema_rules import violations

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True, slots=True)
class Snippet:
    """Text from a YAML scalar, whose characters can be traced back to the file."""

    text: str
    scalar: Scalar = field(compare=False, repr=False)
    lines: list[str] = field(compare=False, repr=False)
    start: int = field(default=0, compare=False)

    @property
    def location(self) -> Location:
        return self.at(0)

    def at(self, offset: int) -> Location:
        """The place of a character, past any quotes, escapes and folded lines before it."""
        origin = self.scalar.location
        line, column = origin.line - 1, origin.column - 1
        found = line, column
        for character in re.sub(r"[ \t\n]", "", self.scalar.text[: self.start + offset + 1]):
            while (
                line < len(self.lines) and (column := self.lines[line].find(character, column)) < 0
            ):
                if self.scalar.style == '"' and "\\" in self.lines[line]:
                    # A numeric escape hides the character.
                    return origin
                line, column = line + 1, 0
            if line == len(self.lines):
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
            parts.append(Snippet(part.strip(), self.scalar, self.lines, start + indent))
            start += len(part) + 1
        return parts


@dataclass(frozen=True)
class Reader:
    lines: list[str]
    diagnostics: Diagnostics

    def error(self, message: str, place: Node | Snippet) -> None:
        self.diagnostics.error(message, place.location)

    @contextmanager
    def for_versions(self, tags: Collection[str], target: str | None) -> Iterator["Reader"]:
        """A reader of what only `tags` use. For any other `target`, its errors are warnings."""
        own = Reader(self.lines, Diagnostics())
        yield own
        found = own.diagnostics.found
        if target and target not in tags:
            found = [replace(item, severity="warning") for item in found]
        self.diagnostics.extend(found)

    def mapping(self, node: Node, what: str) -> Mapping | None:
        if isinstance(node, Mapping):
            return node
        self.error(f"expected {what}, found {describe(node)}", node)
        return None

    def items(self, node: Node | None, what: str) -> list[Node]:
        """The items of a list, which may be missing or null."""
        if isinstance(node, Sequence):
            return node.items
        if node is not None and not is_null(node):
            self.error(f"expected a list of {what}, found {describe(node)}", node)
        return []

    def text(self, node: Node | None, what: str) -> Snippet | None:
        """The text of a value, which may be missing but not empty."""
        if isinstance(node, Scalar) and node.value is not None and node.text.strip():
            return Snippet(node.text, node, self.lines)
        if node is not None:
            self.error(f"expected {what}, found {describe(node)}", node)
        return None

    def required_text(self, mapping: Mapping, key: str, what: str) -> Snippet | None:
        if key not in mapping.values:
            self.error(f"'{key}' is missing; add it, with {what}", mapping)
        return self.text(mapping.values.get(key), what)

    def name(self, snippet: Snippet | None, what: str) -> Snippet | None:
        if snippet is None or IDENTIFIER.fullmatch(snippet.text):
            return snippet
        self.error(f"expected {what}, found '{snippet.text}'", snippet)
        return None

    def flag(self, node: Node | None) -> bool:
        if isinstance(node, Scalar) and isinstance(node.value, bool):
            return node.value
        if node is not None:
            self.error(f"expected true or false, found {describe(node)}", node)
        return False

    def schema(self, snippet: Snippet) -> Schema | None:
        """The schema that `snippet` holds, if it is valid."""
        try:
            schema = parse_schema(snippet.text)
        except SchemaError as error:
            errors = [error]
        else:
            if not (errors := list(violations(schema))):
                return schema
        for found in errors:
            self.diagnostics.error(str(found), snippet.at(found.offset))
        return None


def open_document(source: TextFile, diagnostics: Diagnostics, what: str) -> tuple[Reader, Mapping]:
    """Parses a file whose top level must be a mapping with `what`."""
    root = yaml_input.parse_yaml(source, diagnostics)
    if not isinstance(root, Mapping):
        raise ToolError(f"expected a mapping with {what}, found {describe(root)}", root.location)
    # YAML also ends a line at these three characters.
    return Reader(re.split("[\n\x85\u2028\u2029]", source.text), diagnostics), root


def describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return "nothing" if node.value is None else f"'{node.text[:60]}'"
    return "a list" if isinstance(node, Sequence) else "a mapping"
