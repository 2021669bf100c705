"""Typed access to one YAML mapping. A bad value is reported and reading goes on."""

import re
from collections.abc import Collection

from ..common import yaml_input
from ..common.diagnostics import Diagnostics, Location, did_you_mean
from ..common.text import read_text
from ..common.yaml_input import Mapping, Node, Scalar, Sequence

FORMAT_VERSION = 1
LARGEST_NUMBER = 2**53


class Fields:
    """After an error, a method returns a placeholder and `failed` is true."""

    def __init__(self, node: Node, diagnostics: Diagnostics, parent: "Fields | None" = None):
        self.diagnostics = diagnostics
        self.location = node.location
        self.failed = False
        self._parent = parent
        self._absent = not isinstance(node, Mapping)
        self._mapping = node if isinstance(node, Mapping) else Mapping(node.location)
        if self._absent and parent is None:
            self.error("expected a mapping of keys to values")

    def __contains__(self, key: str) -> bool:
        return key in self._mapping.values

    def names(self) -> list[str]:
        return list(self._mapping.values)

    def error(self, message: str, location: Location | None = None) -> None:
        self.failed = True
        if self._parent:
            self._parent.error(message, location or self.location)
        else:
            self.diagnostics.error(message, location or self.location)

    def allow_only(self, *keys: str) -> None:
        unknown = Diagnostics()
        self._mapping.reject_unknown_keys(keys, unknown)
        for item in unknown.found:
            self.error(item.message, item.location)

    def node(self, key: str) -> Node | None:
        if key not in self and not self._absent:
            self.error(f"missing key '{key}'")
        return self._mapping.values.get(key)

    def section(self, key: str, *keys: str) -> "Fields":
        """With no `keys`, any key is allowed."""
        node = self.node(key)
        if node is not None and not isinstance(node, Mapping):
            known = f" with keys {', '.join(keys)}" if keys else ""
            self.error(f"'{key}' must be a mapping{known}", node.location)
        section = Fields(node or Scalar(self.location, "", None), self.diagnostics, self)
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
            items = [Sequence(self._mapping.values[key].location, items)]
        rows = []
        for item in items:
            if isinstance(item, Sequence) and len(item.items) == width:
                rows.append(item.items)
            else:
                self.error(f"'{key}' takes {width} values: [{names}]", item.location)
        return rows

    def text(self, node: Node | None, what: str) -> str:
        if isinstance(node, Scalar) and node.value is not None:
            return node.text
        if node is not None:
            self.error(f"expected one {what} here", node.location)
        return ""

    def word(self, node: Node | None, what: str, choices: Collection[str]) -> str:
        text = self.text(node, what)
        if text in choices:
            return text
        if isinstance(node, Scalar) and node.value is not None:
            self.error(f"unknown {what} '{text}'{did_you_mean(text, choices)}", node.location)
        return next(iter(choices))

    def words(self, key: str, what: str, choices: Collection[str]) -> list[str]:
        return [self.word(item, what, choices) for item in self.items(key)]

    def integer(self, node: Node | None, least: int = 1, most: int = LARGEST_NUMBER) -> int:
        # Read from the text: to YAML, 064 is octal and "64" is a string.
        text = node.text if isinstance(node, Scalar) else ""
        if re.fullmatch("[0-9]{1,18}", text) and least <= int(text) <= most:
            return int(text)
        if node is not None:
            bounds = f"from {least} to {most}" if most < LARGEST_NUMBER else f"of {least} or more"
            found = f", not '{text[:40]}'" if text else ""
            self.error(f"expected a whole number {bounds}{found}", node.location)
        return least

    def span(self, key: str) -> tuple[int, int]:
        """An inclusive `[first, last]`, or one number."""
        values = [self.integer(item) for item in self.items(key)] or [1]
        if len(values) > 2 or (values[0] > values[-1] and not self.failed):
            place = self._mapping.values[key].location
            self.error(f"'{key}' takes one number, or [first, last] with first <= last", place)
        return values[0], values[-1]

    def shapes(self, key: str, form: str) -> list[tuple[int, ...]]:
        """Tiles written as `form` shows, such as `MxNxK`."""
        shapes = []
        for item in self.items(key):
            text = item.text if isinstance(item, Scalar) else ""
            if re.fullmatch("x".join(["[1-9][0-9]{0,5}"] * len(form.split("x"))), text):
                shapes.append(tuple(map(int, text.split("x"))))
            else:
                self.error(f"'{key}' takes tiles written as {form}, in numbers", item.location)
        return shapes


def read_document(path: str, diagnostics: Diagnostics, *keys: str) -> Fields:
    """The top level of a search-space or selection file, with its version checked."""
    fields = Fields(yaml_input.parse_yaml(read_text(path), diagnostics), diagnostics)
    if "format_version" in fields:
        node = fields.node("format_version")
        if node and (version := fields.integer(node)) > FORMAT_VERSION:
            fields.error(
                f"format_version {version} is newer than {FORMAT_VERSION}; upgrade Kernelworks",
                node.location,
            )
            diagnostics.raise_errors()
    fields.allow_only("format_version", *keys)
    return fields
