"""Merges assets into a README's Packages section, and leaves all other text as it is."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ...common.diagnostics import Diagnostics
from ...common.text import TextFile
from ..markdown.columns import ABSENT, LINKS, column_names
from ..markdown.document import Block, Document, Section, escape
from ..markdown.editing import Draft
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


class _Part(NamedTuple):
    """A heading with all that stands under it, so that a note keeps its heading.

    An old one has its `end`, and a new one its `text`. Only those that we own have a sort `key`.
    """

    key: Any
    end: int = 0
    text: str = ""


_Versions = dict[_PackageVersion, list[Asset]]


def update_readme(source: TextFile, assets: Sequence[Asset], diagnostics: Diagnostics) -> str:
    """The whole file, with the assets merged in."""
    document = Document(source)
    return document.finish(_Editor(document, assets, diagnostics).draft.text())


def render_tables(
    source: TextFile | None, assets: Sequence[Asset], diagnostics: Diagnostics
) -> str:
    """The merged section, from its first platform through its last table."""
    document = Document(source) if source else None
    if not document or not document.find_section("Packages"):
        document = Document(TextFile("", "## Packages\n"))
    editor = _Editor(document, assets, diagnostics)
    return TextFile("", editor.draft.text(editor.ours[0], editor.ours[-1])).text.strip("\n") + "\n"


class _Editor:
    """`ours` are the lines at which our platforms begin and end."""

    def __init__(self, document: Document, assets: Sequence[Asset], diagnostics: Diagnostics):
        self._document = document
        self._pending = _group(assets)
        self._diagnostics = diagnostics
        self.draft = Draft(document)

        section = document.require_section("Packages")
        self._level = section.heading.level
        intro, platforms = self._without_footer(section).split(self._level + 1)
        self._habits = self._learn_habits(section)
        self._oldest_first = sum(map(self._ascending_steps, platforms)) > 0
        existing = [self._platform(platform) for platform in platforms]
        added = [self._new_platform(*platform) for platform in self._pending.values()]
        parts = inserted(existing, added, attrgetter("key"))
        # Two blank lines end a section that was empty.
        end = document.text_end(intro.end)
        if added and not existing and document.text(end, end + 2).strip():
            parts[-1] = _Part(parts[-1].key, text=f"{parts[-1].text}\n")
        self.ours = self._arrange(intro, parts)

    def _arrange(self, intro: Section, parts: Sequence[_Part]) -> list[int]:
        """Writes the new parts among the old. Returns the lines at which ours begin and end."""
        for block in filter(self._is_our_table, intro.blocks):
            self._warn("left this table as it is: it needs a platform and a version heading", block)
        line, bounds = self._document.text_end(intro.end), []
        for part in parts:
            start, line = line, self._document.text_end(part.end or line)
            bounds += [start, line] if part.key else []
            if part.text:
                self.draft.insert(line, part.text)
        return bounds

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

    def _with_versions(self, existing: list[_Part], pending: _Versions) -> list[_Part]:
        """Names are in alphabetical order, and versions run the way that the page has them."""
        added = [self._new_version(key, assets) for key, assets in pending.items()]
        versions = {part.key.version for part in (*existing, *added) if part.key}
        ranks = {v: n for n, v in enumerate(sorted(versions, reverse=not self._oldest_first))}

        def order(part: _Part) -> tuple[str, int, str] | None:
            key = part.key
            return (key.name, ranks[key.version], key.text) if key else None

        # A new version joins the others of its name, wherever the page has put them.
        for name in sorted({part.key.name for part in added}):
            new = [part for part in added if part.key.name == name]
            places = [n for n, part in enumerate(existing) if part.key and part.key.name == name]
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

    def _platform(self, section: Section) -> _Part:
        key = heading_key(section.heading.title)
        pending = self._pending.pop(key)[1] if key in self._pending else {}
        intro, versions = section.split(self._level + 2)
        existing = [_Part(self._merge(version, pending), version.end) for version in versions]
        is_ours = self._arrange(intro, self._with_versions(existing, pending))
        return _Part(_platform_order(section.heading.title) if is_ours else None, section.end)

    def _merge(self, section: Section, pending: _Versions) -> _PackageVersion | None:
        """Adds a version's assets to its table. None for a heading that is not ours."""
        document, heading = self._document, section.heading
        end = document.text_end(section.end)
        key = _read_version_heading(heading.title)
        block = next(filter(self._is_our_table, section.blocks), None)
        if not key or not block:
            if block or "<summary>Packages for " in document.text(heading.start, end):
                cause = "it is not NAME VERSION" if block else "no table with Python and package"
                self._warn(f"left the heading '{heading.title}' as it is: {cause}", heading)
            return None
        if key in pending:
            after = document.text(block.end, end)
            comment = _ABI_COMMENT.search(after)
            old_abi = comment[1] if comment else ABSENT
            table = Table(document, document.lines[block.start : block.end], old_abi)
            text = table.merged(pending.pop(key), self._habits)
            if table.shared_abi != old_abi:
                after = document.native(_abi_comment(table)) + _ABI_COMMENT.sub("", after, 1)
            self.draft.replace(block.start, end, text + after)
        return key

    def _new_platform(self, title: str, versions: _Versions) -> _Part:
        heading = f"{'#' * (self._level + 1)} {escape(title)}\n"
        texts = (part.text for part in self._with_versions([], versions))
        return _Part(_platform_order(title), text="\n".join([heading, *texts]))

    def _new_version(self, key: _PackageVersion, assets: list[Asset]) -> _Part:
        title = f"{min(asset.wheel.title for asset in assets)} {key.text}"
        table = Table(self._document)
        text = (
            f"{'#' * (self._level + 2)} {escape(title)}\n\n"
            f"<details>\n<summary>Packages for {html.escape(title)}</summary>\n\n"
            f"{table.merged(assets, self._habits)}{_abi_comment(table)}\n</details>\n"
        )
        return _Part(key, text=text)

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
