"""A Markdown file as its top-level blocks, each tied to the lines that it came from."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from ...common.diagnostics import Location, ToolError, check_limit
from ...common.text import TextFile

MAX_LINES = 400_000

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_SPECIAL = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_MARKUP = re.compile(r"[\\`*\[<&~]|(?<![^\W_])_")


@dataclass(frozen=True, slots=True)
class Block:
    """Lines `start` up to `end`, from 0. A heading has a `level`, and its `title` as plain text."""

    kind: str
    start: int
    end: int
    level: int = 0
    title: str = ""


@dataclass(frozen=True, slots=True)
class Section:
    """A heading and its blocks, up to line `end`: the next heading of its rank or a higher one."""

    heading: Block
    blocks: Sequence[Block]
    end: int

    def split(self, level: int) -> tuple["Section", list["Section"]]:
        """The part before the first heading of `level` or a higher rank, and the sections after."""
        starts = [n for n, block in enumerate(self.blocks) if 0 < block.level <= level]
        headings = [self.heading, *(self.blocks[n] for n in starts)]
        bounds = pairwise([-1, *starts, len(self.blocks)])
        ends = [*(heading.start for heading in headings[1:]), self.end]
        intro, *sections = (
            Section(heading, self.blocks[first + 1 : last], end)
            for heading, (first, last), end in zip(headings, bounds, ends, strict=True)
        )
        return intro, sections


class Document:
    """Every line of `lines` has its line end; `finish` takes back the one that was added."""

    def __init__(self, source: TextFile):
        self.name = source.name
        raw = source.raw
        counts = Counter({"\n": raw.count("\n"), "\r\n": raw.count("\r\n"), "\r": raw.count("\r")})
        counts.subtract(dict.fromkeys("\n\r", counts["\r\n"]))
        check_limit(counts.total(), MAX_LINES, "lines", Location(self.name))
        self.newline = counts.most_common(1)[0][0]
        self._open_ended = not raw.endswith(("\n", "\r"))
        self.lines: list[str] = _LINE.findall(raw + self.newline * self._open_ended)

        self._parser = MarkdownIt("commonmark").enable("strikethrough")
        rules = self._parser.block.ruler
        rules.before("code", "table_lines", _table_lines, {"alt": ["paragraph", "reference"]})
        rules.before("html_block", "tight_summary", _tight_summary)
        self._parser.core.ruler.disable("inline")
        self._references: dict[str, Any] = {}
        # Only an unclosed fence or comment can swallow the added heading.
        tokens = self._parser.parse(f"{source.text}\n\n# end", self._references)
        self._parser.core.ruler.enable("inline")
        *self.blocks, last = self._blocks(tokens)
        self._unclosed = last if last.kind != "heading" else None

    def text(self, start: int, end: int | None = None) -> str:
        return "".join(self.lines[start:end])

    def text_end(self, end: int) -> int:
        """Where the lines up to `end` stop, without the blank ones."""
        return next((line for line in range(end, 0, -1) if self.lines[line - 1].strip()), 0)

    def place(self, line: int) -> Location:
        return Location(self.name, line + 1)

    def native(self, text: str) -> str:
        """New text, with the line ends of this file."""
        return re.sub(r"\r\n?|\n", self.newline, text)

    def finish(self, edited: str) -> str:
        return edited.removesuffix(self.newline) if self._open_ended else edited

    def plain(self, inline: str) -> str:
        """The text that a reader sees."""
        if not _MARKUP.search(inline):
            return inline
        kinds = ("text", "code_inline")
        return "".join(t.content for t in self._inline(inline) if t.type in kinds).strip()

    def links(self, inline: str) -> list[str]:
        """The destinations of Markdown links, HTML links and bare addresses."""
        found = []
        for token in self._inline(inline):
            if token.type == "link_open":
                found.append(str(token.attrs["href"]))
            elif token.type in ("html_inline", "text") and not token.content.startswith("<!--"):
                found += re.findall(r"https?://[^\s\"'<>,]+", token.content)
        return found

    def find_section(self, title: str) -> Section | None:
        """The section with this title, give or take case and emoji; a `##` one by preference."""
        matches = [
            (abs(block.level - 2), index)
            for index, block in enumerate(self.blocks)
            if block.level and re.sub(r":\w+:|[\W_]", "", block.title).lower() == title.lower()
        ]
        section = None
        if matches:
            heading, *rest = self.blocks[min(matches)[1] :]
            section = Section(heading, rest, len(self.lines)).split(heading.level)[0]
        if self._unclosed and (section is None or section.end == len(self.lines)):
            raise ToolError(
                "this code fence or HTML block is never closed, and hides the rest of the file",
                self.place(self._unclosed.start),
            )
        return section

    def require_section(self, title: str) -> Section:
        if not (section := self.find_section(title)):
            problem = f"no '## {title}' heading; add that line where the section should be"
            raise ToolError(problem, Location(self.name))
        if section.heading.level > 4:
            problem = f"this heading leaves no two levels below it; make it '## {title}'"
            raise ToolError(problem, self.place(section.heading.start))
        return section

    def _inline(self, text: str) -> list[Token]:
        return self._parser.parseInline(text, self._references)[0].children or []

    def _blocks(self, tokens: list[Token]) -> Iterator[Block]:
        for index, token in enumerate(tokens):
            if token.level or not token.map:
                continue
            start, end = token.map[0], min(token.map[1], len(self.lines))
            if token.type == "heading_open":
                title = self.plain(tokens[index + 1].content)
                yield Block("heading", start, end, int(token.tag[1]), title)
            else:
                yield Block(token.type.removesuffix("_open"), start, end)


def split_row(line: str) -> list[str]:
    """The cells of a table's line, as written."""
    line = line.strip()
    cells = _CELL_BORDER.split(line) if "\\" in line else line.split("|")
    return [cell.strip() for cell in cells[line.startswith("|") : None if cells[-1] else -1]]


def replace_cell(line: str, column: int, text: str) -> str:
    """The line with one cell changed, and the padding of the others as it was."""
    body = line.rstrip()
    parts = _CELL_BORDER.split(body)
    column += body.lstrip().startswith("|")
    parts[column] = f" {text} ".ljust(len(parts[column]))
    return "|".join(parts).strip() + line[len(body) :]


def format_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def format_header(columns: Sequence[str]) -> str:
    return format_row(columns) + format_row(["-" * max(len(column), 3) for column in columns])


def escape(text: str) -> str:
    """Makes text stay text in a heading, a link or a table cell."""
    text = _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))
    return html.escape(text, quote=False).replace("&gt;=", ">=")


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] : state.eMarks[number]]


def _table_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Finds a table as the library does, without its dozen tokens a row, which dominate a run."""
    if not rules_block.table(state, start, end, True):
        return False
    if silent:
        return True
    terminators = state.md.block.ruler.getRules("blockquote")
    width, line = len(split_row(_line(state, start))), start + 2
    while line < end and not state.isEmpty(line):
        if state.sCount[line] < state.blkIndent or state.is_code_block(line):
            break
        # Markdown takes a sentence right under a table for a row, but its writer did not.
        if state.src[state.bMarks[line] + state.tShift[line]] != "|" and (
            len(split_row(_line(state, line))) < width
            or any(rule(state, line, end, True) for rule in terminators)
        ):
            break
        line += 1
    state.push("table", "", 0).map = [start, line]
    state.line = line
    return True


def _tight_summary(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Ends our opening tags where a table follows at once; HTML would swallow its rows."""
    for line in range(start, min(start + 2, end)):
        text = _line(state, line)
        if line == start and not text.startswith("<details"):
            return False
        if "<summary>Packages for " in text and rules_block.table(state, line + 1, end, True):
            state.push("html_block", "", 0).map = [start, line + 1]
            state.line = line + 1
            return True
    return False
