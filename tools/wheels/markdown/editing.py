"""Edits a Markdown file: cuts it into pieces of its own text, joins new ones in, and saves it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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


@dataclass
class Piece:
    """Text after a `gap` of blank lines.

    `span` is the lines that both came from. Only the pieces that we own have a sort `key`.
    """

    gap: str
    text: str
    span: tuple[int, int] | None = None
    key: Any = None
    children: list["Piece"] = field(default_factory=list)


class Outline:
    def __init__(self, document: Document):
        self._document = document
        self.cursor = 0

    def cut(self, end: int) -> Piece:
        """The text from the cursor up to `end`, less trailing blank lines, which begin the next."""
        document, start = self._document, self.cursor
        while start < end and not document.lines[start].strip():
            start += 1
        while end > start and not document.lines[end - 1].strip():
            end -= 1
        if start == end:
            start = end = self.cursor
        piece = Piece(document.text(self.cursor, start), document.text(start, end))
        piece.span, self.cursor = (self.cursor, end), end
        return piece

    def cut_rest(self) -> Piece:
        piece = self.cut(len(self._document.lines))
        piece.text += self._document.text(self.cursor)
        return piece

    def new(self, text: str, key: Any = None) -> Piece:
        return Piece(self._document.newline, self._document.native(text), key=key)

    def join(self, pieces: Iterable[Piece]) -> str:
        parts: list[str] = []
        previous_end: int | None = None
        for piece in _walk(pieces):
            # Without a blank line, a new neighbour's HTML or list could swallow the heading.
            same_neighbour = piece.span and piece.span[0] == previous_end
            needs_gap = parts and piece.text.strip() and not (piece.gap or same_neighbour)
            parts += [self._document.newline if needs_gap else piece.gap, piece.text]
            previous_end = piece.span[1] if piece.span else None
        return "".join(parts)


def _walk(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        yield piece
        yield from _walk(piece.children)
