"""Takes typed values out of a YAML tree. A bad value is reported, and reading goes on."""

import enum
import re
from collections.abc import Collection
from typing import TypeVar

from .diagnostics import Diagnostics, Location, ToolError, did_you_mean
from .format_version import check_format_version
from .text import TextFile
from .yaml_input import Mapping, Node, Scalar, Sequence, Snippet, describe, is_null, parse_yaml

LARGEST_NUMBER = 2**53
IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

Place = Location | Node | Snippet
Words = tuple[str, ...]
Member = TypeVar("Member", bound=enum.Enum)


class Reader:
    """Reads any node. After an error, a method returns a placeholder and `failed` is true.

    A node of None stands for a key that is absent, and is no error here. `what` names the value
    that is wanted, as in "a kernel name".
    """

    def __init__(self, diagnostics: Diagnostics):
        self.diagnostics = diagnostics
        self.failed = False

    def error(self, message: str, place: Place) -> None:
        self.failed = True
        self.diagnostics.error(message, place if isinstance(place, Location) else place.location)

    def _expected(self, what: str, node: Node | None) -> None:
        if node is not None:
            self.error(f"expected {what}, found {describe(node)}", node)

    def mapping(self, node: Node | None, what: str, *keys: str) -> Mapping | None:
        """With no `keys`, any key is allowed."""
        if isinstance(node, Mapping):
            if keys:
                node.reject_unknown_keys(keys, self.diagnostics)
            return node
        self._expected(what, node)
        return None

    def entries(self, node: Node | None, what: str) -> dict[str, Node]:
        """The values of a mapping, which may be null."""
        found = None if node is None or is_null(node) else self.mapping(node, what)
        return found.values if found else {}

    def sequence(self, node: Node | None, what: str) -> list[Node]:
        """The items of a list of `what`, which may be null."""
        if isinstance(node, Sequence):
            return node.items
        if node is not None and not is_null(node):
            self._expected(f"a list of {what}", node)
        return []

    def records(self, node: Node | None, what: str, each: str = "", *keys: str) -> list[Mapping]:
        """The mappings in a list of `what`. `each` and `keys` describe one, as for `mapping`."""
        items, each = self.sequence(node, what), each or f"a mapping, in a list of {what}"
        return [found for item in items if (found := self.mapping(item, each, *keys))]

    def required(self, mapping: Mapping, key: str, what: str = "") -> Node | None:
        if key not in mapping.values:
            self.error(f"'{key}' is missing" + (what and f"; add it, with {what}"), mapping)
        return mapping.values.get(key)

    def snippet(self, node: Node | None, what: str) -> Snippet | None:
        """A value that is not empty, as it is written."""
        if isinstance(node, Scalar) and node.value is not None and node.text.strip():
            return Snippet(node.text, node)
        self._expected(what, node)
        return None

    def required_snippet(self, mapping: Mapping, key: str, what: str) -> Snippet | None:
        return self.snippet(self.required(mapping, key, what), what)

    def identifier(self, value: Snippet | Node | None, what: str) -> Snippet | None:
        snippet = value if isinstance(value, Snippet) else self.snippet(value, what)
        if snippet is None or IDENTIFIER.fullmatch(snippet.text):
            return snippet
        self.error(f"expected {what}, found '{snippet.text}'", snippet)
        return None

    def text(self, node: Node | None, what: str) -> str:
        found = self.snippet(node, what)
        return found.text.strip() if found else ""

    def required_text(self, mapping: Mapping, key: str) -> str:
        return self.text(self.required(mapping, key), f"a text for '{key}'")

    def texts(self, node: Node | None, what: str) -> list[str]:
        items = self.sequence(node, what)
        return [text for item in items if (text := self.text(item, f"one of the {what}"))]

    def word(self, node: Node | None, what: str, choices: Collection[str]) -> str:
        """One of `choices`. Here `what` is a bare noun, as in "layout"."""
        text = self.text(node, f"one {what}")
        if text in choices:
            return text
        if node and text:
            self.error(f"unknown {what} '{text}'{did_you_mean(text, choices)}", node)
        return next(iter(choices))

    def member(self, node: Node | None, what: str, kind: type[Member]) -> Member | None:
        return kind(self.word(node, what, [each.value for each in kind])) if node else None

    def flag(self, node: Node | None) -> bool:
        if isinstance(node, Scalar) and isinstance(node.value, bool):
            return node.value
        self._expected("true or false", node)
        return False

    def integer(self, node: Node | None, least: int = 1, most: int = LARGEST_NUMBER) -> int:
        # Read from the text: to YAML, 064 is octal and "64" is a string.
        text = node.text if isinstance(node, Scalar) else ""
        if re.fullmatch("[0-9]{1,18}", text) and least <= int(text) <= most:
            return int(text)
        if node is not None:
            bounds = f"from {least} to {most}" if most < LARGEST_NUMBER else f"of {least} or more"
            found = f", not {describe(node)}" if text else ""
            self.error(f"expected a whole number {bounds}{found}", node)
        return least


class Fields(Reader):
    """A reader that stands at one mapping, and so can take its values by key."""

    def __init__(self, node: Node, diagnostics: Diagnostics, parent: "Fields | None" = None):
        super().__init__(diagnostics)
        self.location = node.location
        self._parent = parent
        self._absent = not isinstance(node, Mapping)
        self.own = node if isinstance(node, Mapping) else Mapping(node.location)
        if self._absent and parent is None:
            self._expected("a mapping of keys to values", node)

    def __contains__(self, key: str) -> bool:
        return key in self.own.values

    def names(self) -> list[str]:
        return list(self.own.values)

    def error(self, message: str, place: Place | None = None) -> None:
        self.failed = True
        report = self._parent.error if self._parent else super().error
        report(message, place or self.location)

    def allow_only(self, *keys: str) -> None:
        unknown = Diagnostics()
        self.own.reject_unknown_keys(keys, unknown)
        for item in unknown.found:
            self.error(item.message, item.location)

    def get(self, key: str) -> Node | None:
        """The value of a key that may be left out."""
        return self.own.values.get(key)

    def node(self, key: str) -> Node | None:
        """The value of a key that must be there."""
        return None if self._absent else self.required(self.own, key)

    def section(self, key: str, *keys: str) -> "Fields":
        """With no `keys`, any key is allowed."""
        node = self.node(key)
        if node is not None and not isinstance(node, Mapping):
            known = f" with keys {', '.join(keys)}" if keys else ""
            self.error(f"'{key}' must be a mapping{known}", node.location)
        section = Fields(node or Sequence(self.location), self.diagnostics, self)
        if keys:
            section.allow_only(*keys)
        return section

    def items(self, key: str) -> list[Node]:
        """A list's items; a lone value counts as a list of one."""
        node = self.node(key)
        if not isinstance(node, Sequence):
            return [] if node is None else [node]
        if not node.items:
            self.error(f"'{key}' is empty; give it at least one value", node.location)
        return node.items

    def rows(self, key: str, names: str) -> list[list[Node]]:
        """One list with a value for each of `names` ("A, B, C"), or a list of such lists."""
        width = names.count(",") + 1
        items = self.items(key)
        if items and not isinstance(items[0], Sequence):
            items = [Sequence(self.own.values[key].location, items)]
        rows = []
        for item in items:
            if isinstance(item, Sequence) and len(item.items) == width:
                rows.append(item.items)
            else:
                self.error(f"'{key}' takes {width} values: [{names}]", item.location)
        return rows

    def words(self, key: str, what: str, choices: Collection[str]) -> list[str]:
        return [self.word(item, what, choices) for item in self.items(key)]

    def word_rows(self, key: str, names: str, what: str, choices: Collection[str]) -> list[Words]:
        return [tuple(self.word(n, what, choices) for n in row) for row in self.rows(key, names)]

    def span(self, key: str, most: int = LARGEST_NUMBER) -> tuple[int, int]:
        """An inclusive `[first, last]`, or one number."""
        values = [self.integer(item, most=most) for item in self.items(key)] or [1]
        if len(values) > 2 or (values[0] > values[-1] and not self.failed):
            place = self.own.values[key].location
            self.error(f"'{key}' takes one number, or [first, last] with first <= last", place)
        return values[0], values[-1]


def open_document(source: TextFile, diagnostics: Diagnostics, what: str) -> Fields:
    """The top of a file, which must be a mapping with `what`."""
    root = parse_yaml(source, diagnostics)
    if not isinstance(root, Mapping):
        raise ToolError(f"expected a mapping with {what}, found {describe(root)}", root.location)
    return Fields(root, diagnostics)


def open_versioned(
    source: TextFile, diagnostics: Diagnostics, *keys: str, version_required: bool = False
) -> Fields:
    """The top of a file in one of our formats, with no key but `format_version` and `keys`."""
    top = open_document(source, diagnostics, ", ".join(f"'{key}'" for key in keys))
    check_format_version(top.own, top.location, required=version_required)
    top.allow_only("format_version", *keys)
    return top
