"""Reads the tables in a header's Doxygen comments, in HTML or in Markdown."""

import html
import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from ...common.diagnostics import Diagnostic, Location, ToolError
from ..model.claims import Basis, Claim, Level, Reading, Role
from ..model.type_names import TypeNames
from .blocks import Cell, Context, Table
from .tables import read_table

MAX_CELLS = 60_000

_MARGIN = re.compile(r"^[ \t]*(?:/\*[*!]?|//[/!]?|\*+/?)|\*/", re.MULTILINE)
_TAG = re.compile(r"<(/?)(table|caption|tr|t[hd])\b([^<>]*)>", re.IGNORECASE)
_RULE = re.compile(r"[ \t|:]*-[-\s|:]*")

# Each cell's text and its offset, row by row.
_Rows = list[list[tuple[str, int]]]


def read_comments(comments: str, place: Callable[[int], Location], names: TypeNames) -> Reading:
    """Such a table is about one function, so it only shows that its types are supported."""
    text = _MARGIN.sub(lambda margin: " " * len(margin[0]), comments)
    claims: list[Claim] = []
    gaps: list[Diagnostic] = []
    count = 0
    for caption, rows in (*_html_tables(text), *_markdown_tables(text)):
        width = max(map(len, rows), default=0)
        if (count := count + width * len(rows)) > MAX_CELLS:
            raise ToolError(f"tables in comments may have {MAX_CELLS:,} cells at most", place(0))
        padded = (row + [("", row[0][1])] * (width - len(row)) for row in rows if row)
        cells = [tuple(Cell(_plain(text), place(at)) for text, at in row) for row in padded]
        table = Table(tuple(cells[:1]), tuple(cells[1:]), Context(caption=_plain(caption)))
        reading = read_table(table, names)
        found = [c for c in reading.claims if c.mention.mapped and c.level is not Level.UNSUPPORTED]
        claims += map(_as_listing, (c for c in found if c.basis is not Basis.CONDITION))
        gaps += reading.gaps if found else ()
    return Reading(tuple(claims), tuple(gaps))


def _as_listing(claim: Claim) -> Claim:
    role = Role.COMPUTE if claim.role is Role.COMPUTE else Role.DATA
    return Claim(claim.mention, Level.LISTED, Basis.COMBINATION, role, claim.context)


def _html_tables(text: str) -> Iterator[tuple[str, _Rows]]:
    """Doxygen lets the tags that close rows and cells be left out."""
    caption, rows = "", _Rows()
    for tag, following in pairwise(_TAG.finditer(text)):
        name, content = tag[1] + tag[2].lower(), text[tag.end() : following.start()]
        if name == "table":
            caption, rows = "", []
        elif name == "caption":
            caption = content
        elif name == "tr":
            rows.append([])
        elif name in ("th", "td") and rows:
            span = re.search(r"colspan\W*(\d\d?)", tag[3])
            rows[-1] += [(content, tag.end())] * (int(span[1]) if span else 1)
        if following[0].lower().startswith("</table"):
            yield caption, rows
            rows = []


def _markdown_tables(text: str) -> Iterator[tuple[str, _Rows]]:
    for has_bars, group in groupby(re.finditer(r".*\n?", text), lambda line: "|" in line[0]):
        lines = list(group)
        if has_bars and len(lines) > 2 and _RULE.fullmatch(lines.pop(1)[0]):
            rows = ((line[0].strip().strip("|").split("|"), line.start()) for line in lines)
            yield "", [[(cell, at) for cell in cells] for cells, at in rows]


def _plain(cell: str) -> str:
    """Without tags, and without the commands and marks that make a name a link."""
    text = re.sub(r"<[^<>]*>|[\\@](?:ref|[abcep])\b|[`#%]", " ", cell)
    return " ".join(html.unescape(text).split())
