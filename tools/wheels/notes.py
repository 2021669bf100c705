"""The `notes` command: one release as release notes, or as an entry of a README's History."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from packaging.version import Version

from ..common.diagnostics import Diagnostics, ToolError, UsageError, did_you_mean
from ..common.text import TextFile, readable_name
from .markdown.columns import ABI, ABSENT, KEY_COLUMNS, Key, column_names, row_keys
from .markdown.document import Document, Section, escape, format_header, format_row, split_row
from .markdown.editing import Draft, edit_file
from .model.assets import Asset, Release
from .model.versions import numbers
from .requests import NotesRequest
from .sources.load import require_addresses, require_assets

_Product = tuple[frozenset[str], ...]
_RELEASE_LINK = re.compile(r"\[Release\]\(\S+\)\s*")


def run(request: NotesRequest, diagnostics: Diagnostics) -> None:
    # The replaced script takes --repo beside --assets, only to spell the release's address.
    sources = request.sources
    sources = replace(sources, repo=None) if sources.assets or sources.dist else sources
    asked = sources.tag and readable_name(sources.tag)
    assets = require_assets(sources, diagnostics, asked)
    diagnostics.flush()
    tags = sorted({asset.release.tag for asset in assets})
    if asked is None and len(tags) > 1:
        raise UsageError(f"the assets come from {len(tags)} releases; choose one with --tag")
    tag = tags[0] if asked is None else asked
    if not (assets := [asset for asset in assets if asset.release.tag in (tag, "")]):
        raise ToolError(f"no wheels in release '{tag}'{did_you_mean(tag, tags)}")
    if not (request.history or request.output):
        print(release_notes(assets), end="")
        return
    require_addresses(assets)
    if not tag.strip():
        raise UsageError("the assets do not name their release; give --tag")
    release = replace(assets[0].release, tag=tag)
    if assets[0].path and release.page == assets[0].address:
        release = replace(release, page=release.page.rpartition("/")[0] + "/")
    if request.output:
        edit = partial(update_history, release=release, assets=assets, force=request.force)
        print(edit_file(request.output, edit, request.check), end="")
    else:
        print(history_entry(release, assets), end="")


def release_notes(assets: Sequence[Asset], level: int = 2) -> str:
    """A table for each platform and package. Every combination that a row suggests exists."""
    platforms: dict[str, dict[str, set[Key]]] = defaultdict(lambda: defaultdict(set))
    for asset in assets:
        wheel = asset.wheel
        for heading in wheel.platform_headings:
            keys = ((str(wheel.version), *key) for key in row_keys(asset))
            platforms[heading][wheel.title].update(keys)
    parts = []
    for heading in sorted(platforms, key=str.casefold):
        parts.append(f"{'#' * level} {escape(heading)}\n")
        parts += [_table(title, keys) for title, keys in sorted(platforms[heading].items())]
    return "\n".join(parts)


def history_entry(release: Release, assets: Sequence[Asset]) -> str:
    return f"{_entry_head(release, 3)}\n{release_notes(assets, 4)}"


def update_history(source: TextFile, release: Release, assets: Sequence[Asset], force: bool) -> str:
    """The file with the release's entry: first in History, or in place of its earlier self."""
    document = Document(source)
    section = document.require_section("History")
    level = section.heading.level + 1
    intro, entries = section.split(level)
    old = next((entry for entry in entries if entry.heading.title == release.tag), None)
    draft, notes = Draft(document), release_notes(assets, level + 1)
    draft.insert(old.heading.start if old else intro.end, _entry_head(release, level))
    values, tables_at = _values(notes), (old or intro).end
    # Whatever else stood in the old entry stays: above the tables, or below them.
    for start, end, is_table in _generated_lines(document, old) if old else ():
        if is_table and not force and (lost := _values(document.text(start, end)) - values):
            message = f"this entry would lose '{min(lost)}', which the assets do not give"
            advice = "give all the release's assets, or --force to lose it"
            raise ToolError(f"{message}; {advice}", document.place(start))
        draft.remove(start, end)
        tables_at = min(tables_at, start) if is_table else tables_at
    draft.insert(tables_at, notes)
    return document.finish(draft.text())


def _values(text: str) -> set[str]:
    """The words of headings and cells. Arm has two spellings."""
    return set(re.findall(r"\w[\w.]*", text.replace("\\", "").replace("aarch64", "arm64")))


def _entry_head(release: Release, level: int) -> str:
    return f"{'#' * level} {escape(release.tag)}\n\n[Release]({release.page})\n"


def _generated_lines(document: Document, entry: Section) -> Iterable[tuple[int, int, bool]]:
    """The line ranges of an entry that this command writes, and whether each is in the tables."""
    yield entry.heading.start, entry.heading.end, False
    intro, platforms = entry.split(entry.heading.level + 1)
    for block in intro.blocks:
        if _RELEASE_LINK.fullmatch(document.text(block.start, block.end)):
            yield block.start, block.end, False
    for platform in platforms:
        tables = []
        for block in platform.blocks:
            if block.kind == "table":
                names = column_names(document.lines[block.start], document)
                if names[1:2] == ["Python"] and all(name in KEY_COLUMNS for name in names[1:]):
                    tables.append(block)
        if tables:
            yield platform.heading.start, platform.heading.end, True
        for table in tables:
            # A line of another width was added by hand.
            widths = [len(split_row(line)) for line in document.lines[table.start : table.end]]
            for line, width in enumerate(widths, table.start):
                if width == widths[0]:
                    yield line, line + 1, True


def _table(title: str, keys: set[Key]) -> str:
    names = [escape(title), *KEY_COLUMNS]
    values = [set(column) for column in zip(*keys, strict=True)]
    # Nobody needs to be told the one ABI that all the wheels share.
    shown = [n for n, v in enumerate(values) if len(v) > 1 or (names[n] != ABI and v != {ABSENT})]
    rows = [
        [sorted(sorted(versions), key=Version), *(sorted(cell, key=_value_order) for cell in rest)]
        for versions, *rest in _products(keys)
    ]
    rows.sort(key=lambda row: [list(map(_value_order, cell)) for cell in row])
    lines = (format_row([", ".join(map(escape, row[n])) for n in shown]) for row in rows)
    return format_header([names[n] for n in shown]) + "".join(lines)


def _products(keys: set[Key]) -> list[_Product]:
    """Joins rows that differ in one column only, column by column."""
    rows: list[_Product] = [tuple(frozenset([value]) for value in key) for key in keys]
    for column in reversed(range(1 + len(KEY_COLUMNS))):
        joined: dict[_Product, set[str]] = defaultdict(set)
        for row in rows:
            joined[row[:column] + row[column + 1 :]] |= row[column]
        rows = [(*rest[:column], frozenset(cell), *rest[column:]) for rest, cell in joined.items()]
    return rows


def _value_order(text: str) -> tuple[tuple[int, ...], str]:
    return numbers(text), text
