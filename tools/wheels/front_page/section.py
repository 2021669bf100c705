"""Merges assets into a README's Packages section, and leaves all other text as it is.

A piece of the outline is a heading with all that stands under it, so a note keeps its heading.
"""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ...common.diagnostics import Diagnostics
from ...common.text import TextFile
from ..markdown.columns import ABSENT, LINKS, column_names
from ..markdown.document import Block, Document, Section, escape
from ..markdown.editing import Outline, Piece
from ..model.assets import Asset
from ..model.tags import heading_key
from .links import LinkStyle, learn_style
from .order import Votes, inserted
from .table import Habits, Table

# While a table has no ABI column, this is the only record of which ABI its rows have.
_ABI_COMMENT = re.compile(
    r"(?:\r\n?|\n)? {0,3}<!--\s*cxx11abi(TRUE|FALSE)\s*-->[ \t]*(?:\r\n?|\n)?"
)
# A page's habits are learnt from this many tables, and this many lines of each.
_SAMPLE = 8, 24


class _PackageVersion(NamedTuple):
    """`text` tells 2.5 from 2.5.0."""

    name: str
    version: Version
    text: str


_Versions = dict[_PackageVersion, list[Asset]]


def update_readme(source: TextFile, assets: Sequence[Asset], diagnostics: Diagnostics) -> str:
    """The whole file, with the assets merged in."""
    editor = _Editor(document := Document(source), assets, diagnostics)
    return document.finish(editor.outline.join([editor.intro, *editor.platforms, editor.rest]))


def render_tables(
    source: TextFile | None, assets: Sequence[Asset], diagnostics: Diagnostics
) -> str:
    """The merged section, from its first platform through its last table; empty without any."""
    document = Document(source) if source else None
    if not document or not document.find_section("Packages"):
        document = Document(TextFile("", "## Packages\n"))
    editor = _Editor(document, assets, diagnostics)
    ours = [n for n, piece in enumerate(editor.platforms) if piece.key]
    tables = editor.platforms[ours[0] : ours[-1] + 1] if ours else []
    return TextFile("", editor.outline.join(tables)).text.lstrip("\n")


class _Editor:
    def __init__(self, document: Document, assets: Sequence[Asset], diagnostics: Diagnostics):
        self._document = document
        self._pending = _group(assets)
        self._diagnostics = diagnostics
        self.outline = Outline(document)

        section = document.require_section("Packages")
        self._level = section.heading.level
        intro, platforms = self._without_footer(section).split(self._level + 1)
        self._habits = self._learn_habits(section)
        self._oldest_first = sum(map(self._ascending_steps, platforms)) > 0
        self.intro = self._introduction(intro)
        existing = [self._platform(platform) for platform in platforms]
        self.rest = self.outline.cut_rest()
        added = [self._new_platform(*platform) for platform in self._pending.values()]
        self.platforms = inserted(existing, added, attrgetter("key"))
        if added and not existing and self.rest.text.strip():
            self.rest.gap += document.newline * (2 - len(self.rest.gap.splitlines()))

    def _learn_habits(self, section: Section) -> Habits:
        count, length = _SAMPLE
        blocks = [block for block in section.blocks if block.kind == "table"][:count]
        ours = filter(self._is_our_table, blocks)
        samples = (self._document.lines[block.start : block.end][:length] for block in ours)
        tables = [Table(self._document, lines) for lines in samples]
        steps: Votes = Counter()
        for table in tables:
            steps.update(table.steps)
        cells = [cell for table in tables for cell in table.link_cells]
        return Habits(steps, learn_style(cells, LinkStyle()))

    def _ascending_steps(self, platform: Section) -> int:
        """How many more neighbours go up than down. Pages disagree on a post-release's place."""
        titles = (version.heading.title for version in platform.split(self._level + 2)[1])
        return sum(
            (a.version.release < b.version.release) - (a.version.release > b.version.release)
            for a, b in pairwise(map(_read_version_heading, titles))
            if a and b and a.name == b.name
        )

    def _with_versions(self, existing: list[Piece], pending: _Versions) -> list[Piece]:
        """Names are in alphabetical order, and versions run the way that the page has them."""
        added = list(map(self._new_version, pending.items()))
        versions = {piece.key.version for piece in (*existing, *added) if piece.key}
        ranks = {v: n for n, v in enumerate(sorted(versions, reverse=not self._oldest_first))}

        def order(piece: Piece) -> tuple[str, int, str] | None:
            key = piece.key
            return (key.name, ranks[key.version], key.text) if key else None

        # A new version joins the others of its name, wherever the page has put them.
        for name in sorted({piece.key.name for piece in added}):
            new = [piece for piece in added if piece.key.name == name]
            places = [n for n, piece in enumerate(existing) if piece.key and piece.key.name == name]
            start, end = (places[0], places[-1] + 1) if places else (0, len(existing))
            existing[start:end] = inserted(existing[start:end], new, order)
        return existing

    def _without_footer(self, section: Section) -> Section:
        """What follows our last table is about the whole section, and stays at its end."""
        tables = [block for block in section.blocks if self._is_our_table(block)]
        if not tables:
            return section
        end = tables[-1].end
        tail = replace(section, blocks=[block for block in section.blocks if block.start >= end])
        for block in tail.split(6)[0].blocks:
            text = self._document.text(block.start, block.end)
            if block.kind == "html_block" and "</details>" in text:
                end = block.end
                break
            if _ABI_COMMENT.match(text):
                end = block.end
        for later in tail.split(self._level + 1)[1]:
            if heading_key(later.heading.title) in self._pending:
                end = later.end
        return Section(section.heading, [b for b in section.blocks if b.start < end], end)

    def _is_our_table(self, block: Block) -> bool:
        if block.kind != "table":
            return False
        names = column_names(self._document.lines[block.start], self._document)
        return "Python" in names and LINKS in names

    def _introduction(self, section: Section) -> Piece:
        for block in filter(self._is_our_table, section.blocks):
            self._warn("left this table as it is: it needs a platform and a version heading", block)
        return self.outline.cut(section.end)

    def _platform(self, section: Section) -> Piece:
        key = heading_key(section.heading.title)
        pending = self._pending.pop(key)[1] if key in self._pending else {}
        intro, versions = section.split(self._level + 2)
        piece = self._introduction(intro)
        existing = [self._version(version, pending) for version in versions]
        piece.children = self._with_versions(existing, pending)
        if any(child.key for child in piece.children):
            piece.key = _platform_order(section.heading.title)
        return piece

    def _version(self, section: Section, pending: _Versions) -> Piece:
        document, heading = self._document, section.heading
        piece = self.outline.cut(section.end)
        key = _read_version_heading(heading.title)
        block = next(filter(self._is_our_table, section.blocks), None)
        if not key or not block:
            if block or "<summary>Packages for " in piece.text:
                cause = "it is not NAME VERSION" if block else "no table with Python and package"
                self._warn(f"left the heading '{heading.title}' as it is: {cause}", heading)
            return piece
        piece.key = key
        if key not in pending:
            return piece

        after = document.text(block.end, self.outline.cursor)
        comment = _ABI_COMMENT.search(after)
        old_abi = comment[1] if comment else ABSENT
        table = Table(document, document.lines[block.start : block.end], old_abi)
        table.add(pending.pop(key), self._habits)
        if table.shared_abi != old_abi:
            after = document.native(_abi_comment(table)) + _ABI_COMMENT.sub("", after, 1)
        piece.text = document.text(heading.start, block.start) + table.render() + after
        return piece

    def _new_platform(self, title: str, versions: _Versions) -> Piece:
        heading = f"{'#' * (self._level + 1)} {escape(title)}\n"
        piece = self.outline.new(heading, _platform_order(title))
        piece.children = self._with_versions([], versions)
        return piece

    def _new_version(self, group: tuple[_PackageVersion, list[Asset]]) -> Piece:
        key, assets = group
        title = f"{min(asset.wheel.title for asset in assets)} {key.text}"
        table = Table(self._document)
        table.add(assets, self._habits)
        piece = self.outline.new(
            f"{'#' * (self._level + 2)} {escape(title)}\n\n"
            f"<details>\n<summary>Packages for {html.escape(title)}</summary>\n\n",
            key,
        )
        piece.text += table.render() + self._document.native(f"{_abi_comment(table)}\n</details>\n")
        return piece

    def _warn(self, message: str, block: Block) -> None:
        self._diagnostics.warning(message, self._document.place(block.start))


def _group(assets: Sequence[Asset]) -> dict[str, tuple[str, _Versions]]:
    platforms: dict[str, tuple[str, _Versions]] = {}
    for asset in assets:
        key = _package_version(asset.wheel.title, asset.wheel.version)
        for heading in asset.wheel.platform_headings:
            _, versions = platforms.setdefault(heading_key(heading), (heading, {}))
            versions.setdefault(key, []).append(asset)
    return platforms


def _package_version(title: str, version: Version) -> _PackageVersion:
    return _PackageVersion(canonicalize_name(title.replace(" ", "-")), version, str(version))


def _read_version_heading(title: str) -> _PackageVersion | None:
    """Reads `NAME VERSION`, with a leading emoji or a trailing remark such as `(latest)`."""
    words = re.sub(r"^\W+|\(.*", "", title[:300]).split()
    for index in reversed(range(1, len(words))):
        try:
            return _package_version(" ".join(words[:index]), Version(words[index]))
        except InvalidVersion:
            continue
    return None


def _platform_order(heading: str) -> tuple[str]:
    return (re.sub(r"^\W+", "", heading).casefold(),)


def _abi_comment(table: Table) -> str:
    return "" if table.shared_abi == ABSENT else f"\n<!-- cxx11abi{table.shared_abi} -->\n"
