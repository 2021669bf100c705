"""Cuts a document into pieces of its own text, rearranges them, and joins them again."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any

from .markdown import Document

_BY_KEY = attrgetter("key")


@dataclass
class Piece:
    """Text after a `gap` of blank lines.

    `span` is the lines that both came from. Only the pieces that we own have a sort `key`.
    """

    gap: str
    text: str
    span: tuple[int, int] | None = None
    key: Any = None
    has_notes: bool = False
    children: list["Piece"] = field(default_factory=list)


class Outline:
    """`held_back` tells that some pieces were left unsorted for the sake of their notes."""

    def __init__(self, document: Document):
        self._document = document
        self.cursor = 0
        self.held_back = False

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

    def arrange(self, existing: list[Piece], added: Iterable[Piece]) -> list[Piece]:
        """Sorts our pieces, never past one that is not ours, and puts the added among them."""
        kept: list[Piece] = []
        for ours, group in groupby(existing, lambda piece: piece.key is not None):
            run = list(group)
            kept += self._sorted(run) if ours else run
        waiting = deque(sorted(added, key=_BY_KEY))
        end = max((n + 1 for n, piece in enumerate(kept) if piece.key), default=len(kept))
        arranged = []
        for piece in kept[:end]:
            while waiting and piece.key and waiting[0].key < piece.key:
                arranged.append(waiting.popleft())
            arranged.append(piece)
        return [*arranged, *waiting, *kept[end:]]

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

    def _sorted(self, run: list[Piece]) -> list[Piece]:
        """Someone's notes are never put in another order."""
        ordered = sorted(run, key=_BY_KEY)
        if [p.span for p in ordered if p.has_notes] == [p.span for p in run if p.has_notes]:
            return ordered
        self.held_back = True
        return run


def _walk(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        yield piece
        yield from _walk(piece.children)
