"""Version tags such as `v2.7`, and the sets of them that entries name."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from ....common.diagnostics import Diagnostics, Location, ToolError, did_you_mean
from ....common.fields import Reader
from ....common.yaml_input import Mapping, Node, Sequence, Snippet

MAX_VERSIONS = 256

_VERSION = re.compile(r"[vV]?([0-9]{1,4})\.([0-9]{1,4})(?![0-9])[\w.+-]*")
_FORMS = "all_version, [first, last] or comma-separated tags"


def tag_of(version: str) -> str | None:
    """`v2.7` for `2.7.1.post4+gitabc`."""
    match = _VERSION.fullmatch(version.strip())
    return f"v{int(match[1])}.{int(match[2])}" if match else None


def release(tag: str) -> tuple[int, int]:
    major, minor = tag[1:].split(".")
    return int(major), int(minor)


@cache
def shared(tags: tuple[str, ...] | frozenset[str]) -> frozenset[str]:
    """Thousands of entries name the same few sets, which would be most of their memory."""
    return frozenset(tags)


@dataclass(frozen=True)
class Versions:
    """A file's `all_version`."""

    tags: tuple[str, ...]
    location: Location

    def require(self, tag: str, diagnostics: Diagnostics) -> bool:
        if tag not in self.tags:
            advice = f"add it, or choose from {', '.join(self.tags)}"
            diagnostics.error(f"{tag} is not in all_version; {advice}", self.location)
        return tag in self.tags

    def describe(self, tags: Collection[str]) -> str:
        """`v2.1 to v2.6, v2.9`."""
        runs = [list(run) for held, run in groupby(self.tags, tags.__contains__) if held]
        return ", ".join(f"{r[0]} to {r[-1]}" if len(r) > 2 else ", ".join(r) for r in runs)

    def read_required(self, item: Mapping, reader: Reader) -> frozenset[str]:
        """The set under an item's `version` key."""
        node = reader.required(item, "version", _FORMS)
        return self.read_set(node, reader) if node else frozenset()

    def read_set(self, node: Node, reader: Reader) -> frozenset[str]:
        if isinstance(node, Sequence):
            return self._read_range(node, reader)
        if not (text := reader.snippet(node, _FORMS)):
            return frozenset()
        if text.text == "all_version":
            return shared(self.tags)
        parts = text.split()
        keyword = ("all_version",) if len(parts) == 1 else ()
        return shared(tuple(part.text for part in parts if self._is_known(part, keyword, reader)))

    def _read_range(self, node: Sequence, reader: Reader) -> frozenset[str]:
        if (count := len(node.items)) != 2:
            message = f"a list is a range, [first, last], but this one has {count} items"
            reader.error(f"{message}; write single versions without brackets", node)
            return frozenset()
        ends = []
        for item, keyword in zip(node.items, [(), ("newest",)], strict=True):
            tag = reader.snippet(item, "a version tag")
            if tag and self._is_known(tag, keyword, reader):
                ends.append(self.tags.index(self.tags[-1] if tag.text in keyword else tag.text))
        if len(ends) < 2:
            return frozenset()
        if ends[0] > ends[1]:
            reader.error("this range ends before it starts; swap its ends", node)
        return shared(self.tags[ends[0] : ends[1] + 1])

    def _is_known(self, tag: Snippet, keywords: tuple[str, ...], reader: Reader) -> bool:
        if tag.text in self.tags or tag.text in keywords:
            return True
        meant = tag_of(tag.text)
        if meant and meant not in self.tags:
            hint = f"; all_version has {self.describe(self.tags)}"
        else:
            hint = did_you_mean(meant or tag.text, (*self.tags, *keywords)) or f"; write {_FORMS}"
        reader.error(f"unknown version '{tag.text}'{hint}", tag)
        return False


def read_versions(root: Mapping, reader: Reader) -> Versions:
    """Reads `all_version`. Nothing else in a file makes sense without it, so this may raise."""
    node = root.values.get("all_version")
    tags: dict[str, None] = {}
    for item in reader.sequence(node, "version tags"):
        if not (text := reader.snippet(item, "a version tag")):
            continue
        tag = tag_of(text.text)
        if tag != text.text:
            reader.error(f"'{text.text}' is not a version tag; write it like {tag or 'v2.7'}", item)
        elif tag in tags:
            reader.error(f"{tag} is listed twice; keep one", item)
        if tag:
            tags[tag] = None
    if node is None or not tags:
        message = "this file lists no versions; add them, as in 'all_version: [v2.7, v2.8]'"
        reader.error(message, node or root)
        raise ToolError(reader.diagnostics.found)
    if len(tags) > MAX_VERSIONS:
        raise ToolError(f"more versions than the limit of {MAX_VERSIONS}", node.location)
    return Versions(tuple(tags), node.location)


@contextmanager
def reader_for(reader: Reader, tags: Collection[str], target: str | None) -> Iterator[Reader]:
    """A reader of what only `tags` use. For any other `target`, its errors are warnings."""
    own = Reader(Diagnostics())
    yield own
    found = own.diagnostics.found
    if target and target not in tags:
        found = [replace(item, severity="warning") for item in found]
    reader.diagnostics.extend(found)
