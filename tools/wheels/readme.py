"""Merges assets into a README's Packages section, and leaves all other text as it is.

A piece of the outline is a heading with all that stands under it, so a note keeps its heading.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..common.diagnostics import Diagnostics
from ..common.text import TextFile
from .assets import Asset
from .markdown import Block, Document, Section, escape
from .outline import Outline, Piece
from .table import ABSENT, LINKS, Table, column_names
from .tags import heading_key

# While a table has no ABI column, this is the only record of which ABI its rows have.
_ABI_COMMENT = re.compile(
    r"(?:\r\n?|\n)? {0,3}<!--\s*cxx11abi(TRUE|FALSE)\s*-->[ \t]*(?:\r\n?|\n)?"
)
_OUR_TAGS = re.compile(r"</?details[^>]*>|<summary>[^<]*</summary>|\s")


@dataclass(frozen=True)
class _PackageVersion:
    """Sorts by name, and then newest first. `text` tells 2.5 from 2.5.0."""

    name: str
    version: Version
    text: str

    def __lt__(self, other: "_PackageVersion") -> bool:
        return (self.name, other.version, self.text) < (other.name, self.version, other.text)


@dataclass
class _PlatformAssets:
    heading: str
    versions: dict[_PackageVersion, list[Asset]] = field(default_factory=dict)


def update_readme(source: TextFile, assets: Sequence[Asset], diagnostics: Diagnostics) -> str:
    """The whole file, with the assets merged in."""
    while True:
        editor = _Editor(Document(source), assets)
        edited = editor.file_text()
        # A move can make a note the section's footer, which frees a heading that it held back.
        if not editor.outline.held_back or edited == source.raw:
            diagnostics.extend(editor.diagnostics.found)
            return edited
        source = replace(source, raw=edited)


def render_tables(
    source: TextFile | None, assets: Sequence[Asset], diagnostics: Diagnostics
) -> str:
    """The merged section, from its first platform through its last table; empty without any."""
    document = Document(source) if source else None
    if not document or not document.find_section("Packages"):
        document = Document(TextFile("", "## Packages\n"))
    editor = _Editor(document, assets)
    diagnostics.extend(editor.diagnostics.found)
    return TextFile("", editor.tables_text()).text.lstrip("\n")


class _Editor:
    def __init__(self, document: Document, assets: Sequence[Asset]):
        self._document = document
        self._pending = _group(assets)
        self.diagnostics = Diagnostics()
        self.outline = Outline(document)

        section = document.require_section("Packages")
        self._level = section.heading.level
        intro, platforms = self._without_footer(section).split(self._level + 1)
        self._intro = self._introduction(intro)
        existing = [self._platform(platform) for platform in platforms]
        self._rest = self.outline.cut_rest()
        added = [self._new_platform(platform) for platform in self._pending.values()]
        self._platforms = self.outline.arrange(existing, added)
        if added and not existing and self._rest.text.strip():
            self._rest.gap += document.newline * (2 - len(self._rest.gap.splitlines()))

    def file_text(self) -> str:
        return self._document.finish(self.outline.join([self._intro, *self._platforms, self._rest]))

    def tables_text(self) -> str:
        ours = [n for n, piece in enumerate(self._platforms) if piece.key]
        return self.outline.join(self._platforms[ours[0] : ours[-1] + 1]) if ours else ""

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
        piece = self.outline.cut(section.end)
        piece.has_notes = self.outline.cursor > section.heading.end
        return piece

    def _platform(self, section: Section) -> Piece:
        key = heading_key(section.heading.title)
        pending = self._pending.pop(key).versions if key in self._pending else {}
        intro, versions = section.split(self._level + 2)
        piece = self._introduction(intro)
        existing = [self._version(version, pending) for version in versions]
        piece.children = self.outline.arrange(existing, map(self._new_version, pending.items()))
        piece.has_notes |= any(child.has_notes for child in piece.children)
        if any(child.key for child in piece.children):
            piece.key = _platform_order(section.heading.title)
        return piece

    def _version(self, section: Section, pending: dict[_PackageVersion, list[Asset]]) -> Piece:
        document, heading = self._document, section.heading
        piece = self.outline.cut(section.end)
        key = _read_version_heading(heading.title)
        block = next(filter(self._is_our_table, section.blocks), None)
        if not key or not block:
            if block or "<summary>Packages for " in piece.text:
                cause = "it is not NAME VERSION" if block else "no table with Python and package"
                self._warn(f"left the heading '{heading.title}' as it is: {cause}", heading)
            piece.has_notes = True
            return piece

        after = document.text(block.end, self.outline.cursor)
        comment = _ABI_COMMENT.search(after)
        old_abi = comment[1] if comment else ABSENT
        table = Table(document, document.lines[block.start : block.end], old_abi)
        table.add(pending.pop(key, ()))
        around = document.text(heading.end, block.start) + _ABI_COMMENT.sub("", after)
        piece.key, piece.has_notes = key, bool(_OUR_TAGS.sub("", around))
        if table.shared_abi != old_abi:
            after = document.native(_abi_comment(table)) + _ABI_COMMENT.sub("", after, 1)
        piece.text = document.text(heading.start, block.start) + table.render() + after
        return piece

    def _new_platform(self, platform: _PlatformAssets) -> Piece:
        heading = f"{'#' * (self._level + 1)} {escape(platform.heading)}\n"
        piece = self.outline.new(heading, _platform_order(platform.heading))
        piece.children = self.outline.arrange([], map(self._new_version, platform.versions.items()))
        return piece

    def _new_version(self, group: tuple[_PackageVersion, list[Asset]]) -> Piece:
        key, assets = group
        title = f"{min(asset.wheel.title for asset in assets)} {key.text}"
        table = Table(self._document)
        table.add(assets)
        piece = self.outline.new(
            f"{'#' * (self._level + 2)} {escape(title)}\n\n"
            f"<details>\n<summary>Packages for {html.escape(title)}</summary>\n\n",
            key,
        )
        piece.text += table.render() + self._document.native(f"{_abi_comment(table)}\n</details>\n")
        return piece

    def _warn(self, message: str, block: Block) -> None:
        self.diagnostics.warning(message, self._document.place(block.start))


def _group(assets: Sequence[Asset]) -> dict[str, _PlatformAssets]:
    platforms: dict[str, _PlatformAssets] = {}
    for asset in assets:
        key = _package_version(asset.wheel.title, asset.wheel.version)
        for heading in asset.wheel.platform_headings:
            platform = platforms.setdefault(heading_key(heading), _PlatformAssets(heading))
            platform.versions.setdefault(key, []).append(asset)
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
