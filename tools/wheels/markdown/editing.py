"""Edits a Markdown file in place, and saves it."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from ...common.diagnostics import Location, ToolError
from ...common.locks import locked
from ...common.text import TextFile, read_text
from ...common.writer import write_back
from .document import Document

MAX_README_BYTES = 32 << 20


def edit_file(name: str, edit: Callable[[TextFile], str], check: bool) -> str:
    """Returns a line that says what happened. With `check`, a change is an error."""
    with locked(Path(name).parent):
        source = read_text(name, MAX_README_BYTES)
        if (edited := edit(source)) == source.raw:
            return f"{source.name} is up to date\n"
        if check:
            raise ToolError("out of date; run again without --check", Location(source.name))
        write_back(source, edited)
    return f"updated {source.name}\n"


class Draft:
    """Changes to a document. Its lines keep their numbers, whatever is added or removed."""

    def __init__(self, document: Document):
        self._document = document
        self._lines = list(document.lines)
        self._added_before: dict[int, str] = defaultdict(str)

    def replace(self, start: int, end: int, text: str) -> None:
        """Puts `text` exactly where these lines are."""
        self._lines[start:end] = [text if line == start else "" for line in range(start, end)]

    def remove(self, start: int, end: int) -> None:
        """Takes out these lines, with the blank ones above them."""
        self.replace(self._document.text_end(start), self._document.text_end(end), "")
        self.insert(end, "")

    def insert(self, line: int, text: str) -> None:
        """Puts new blocks after the last text above `line`."""
        added = self._document.native(text and f"\n{text}")
        self._added_before[self._document.text_end(line)] += added

    def text(self, start: int = 0, end: int | None = None) -> str:
        lines = [*self._lines[start:end], ""]
        for number, added in self._added_before.items():
            if 0 <= (at := number - start) < len(lines):
                # Without a blank line, a new neighbour's HTML or list could swallow a heading.
                gap = self._document.newline if lines[at].strip() else ""
                lines[at] = added + gap + lines[at]
        return "".join(lines)
