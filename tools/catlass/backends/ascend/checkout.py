"""Search spaces that a team keeps in the scripts of its CATLASS checkout."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from ....common.diagnostics import Diagnostic, Diagnostics, Location, ToolError
from ....common.format_version import FORMAT_VERSION
from ....common.seal import sealed
from ....common.text import TextFile, input_name
from ...catalog import Catalog
from ...model import SpaceEntry
from ...spaces import manifest
from ...spaces.reading import read_spaces
from ...spaces.sources import Sources, built_in_spaces
from . import upstream
from .vocabulary import ARCHS


def convert(paths: Sequence[str], catalog: Catalog) -> str:
    """The text of a search-space file."""
    found = _read(paths, catalog, catalog.families, diagnostics := Diagnostics())
    diagnostics.raise_errors()
    if not found:
        raise ToolError("no search space is registered here", Location(input_name(paths[0])))
    entries = [entry for _, entry in found]
    manifest.check_spaces(entries, diagnostics)
    diagnostics.raise_errors()
    stamps = {name: _stamp(_of(entries, name)) for name in {e.family.name for e in entries}}
    head = "# Written by `kernelworks catlass convert`. Generate from it with --space.\n"
    items = (f"{text}    converted: {stamps[entry.family.name]}\n" for text, entry in found)
    return sealed(f"{head}format_version: {FORMAT_VERSION}\nspaces:\n{''.join(items)}", "# {}")


def in_checkout(sources: Sources, checkout: Path | None, workspace: Path | None) -> Sources:
    """Heeds the checkout that is named, or else that holds the workspace or the user."""
    if sources.arch not in ARCHS:
        return sources
    folders = [checkout] if checkout else []
    if workspace and not checkout:
        folders = [workspace.absolute(), *workspace.resolve().parents, Path()]
    if root := next((folder for folder in folders if upstream.is_checkout(folder)), None):
        families, own = upstream.families_of(root), sources.user_entries
        kept = [entry for entry in sources.entries if entry.family.name in families or entry in own]
        sources = replace(sources, entries=kept)
    elif checkout:
        raise ToolError("this is not a checkout with a kernel library", Location(str(checkout)))
    if scripts := next(filter(None, map(upstream.find_scripts, [root] if root else folders)), None):
        _refuse_ignored_edits(scripts, sources.planned)
    return sources


def _refuse_ignored_edits(scripts: Path, sources: Sources) -> None:
    """A family's script must be the stock one, or the one from which its YAML was converted."""
    wanted, in_use = sources.wanted, sources.entries
    built_in = [entry for entry in in_use if entry not in sources.user_entries]
    needed = {entry.family.name for entry in built_in if manifest.may_match(entry, wanted)}
    found = _read([str(scripts)], sources.catalog, needed, diagnostics := Diagnostics())
    if diagnostics.has_errors:
        advice = "the scripts are never run: write these spaces in YAML, and pass --space"
        raise ToolError([*diagnostics.found, Diagnostic(advice, Location(str(scripts)), "note")])
    entries = [entry for _, entry in found]
    stock = built_in_spaces(sources.catalog, sources.arch)
    for name in dict.fromkeys(entry.family.name for entry in in_use):
        theirs, ours = _of(entries, name), _of(in_use, name)
        if not theirs or _stamp(theirs) in (_stamp(_of(stock, name)), _stamp(ours)):
            continue
        problem = f"this space of {name} would have no effect"
        if ours[0] in built_in:
            manifest.refuse_huge_spaces(theirs)
            asked, given = (manifest.enumerate_kernels(each, wanted) for each in (theirs, ours))
            if asked.keys() != given.keys():
                advice = f"run `kernelworks catlass convert {scripts} -o spaces.yaml`"
                diagnostics.error(f"{problem}; {advice}, and pass --space", theirs[0].location)
        elif stale := [entry for entry in ours if entry.converted not in ("", _stamp(theirs))]:
            diagnostics.error(
                f"{problem}: it has changed since {stale[0].location} was converted from it; make "
                f"the same change there, and set 'converted' to {_stamp(theirs)}",
                theirs[0].location,
            )
    diagnostics.raise_errors()


def _of(entries: Iterable[SpaceEntry], family: str) -> list[SpaceEntry]:
    return [entry for entry in entries if entry.family.name == family]


def _stamp(entries: Iterable[SpaceEntry]) -> str:
    """Of the candidates alone, however they are written. The letter keeps it a word in YAML."""

    def plain(axis: Sequence[Any]) -> list[Any]:
        if isinstance(axis, range):
            return [axis[0], axis[-1], len(axis)]
        return [list(value) for value in axis]

    axes = [list(map(plain, entry.space.axes)) for entry in entries]
    return f"s{zlib.crc32(repr(axes).encode()):08x}"


def _read(
    paths: Sequence[str], catalog: Catalog, needed: Collection[str], diagnostics: Diagnostics
) -> list[tuple[str, SpaceEntry]]:
    """Each space as an item of `spaces`, and as an entry whose place is in the script.

    A fault counts only if it may touch one of the `needed` families.
    """
    converted, faults = [], Diagnostics()
    with faults.collecting():
        for values, place in upstream.read_scripts(paths, needed, faults):
            lines = (f"{key}: {_inline(value)}" for key, value in values.items())
            text = "  - " + "\n    ".join(lines) + "\n"
            # Our own reader judges the values, and its complaints move to the script's line.
            own = Diagnostics()
            entries = read_spaces(TextFile(place.file, f"spaces:\n{text}"), catalog, own)
            if str(values["family"]) in needed or str(values["family"]) not in catalog.families:
                faults.extend(replace(item, location=place) for item in own.found)
            converted += [(text, replace(entry, location=place)) for entry in entries]
    if needed:
        diagnostics.extend(faults.found)
    return converted


def _inline(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1 << 30)[1:-2]
