"""Search spaces that a team keeps in the scripts of the generator that we replace."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from ...common.diagnostics import Diagnostics, ToolError
from ...common.format_version import FORMAT_VERSION
from ...common.text import TextFile
from ..catalog import Catalog
from ..model import SpaceEntry, Upstream
from . import manifest
from .reading import read_spaces
from .sources import Sources, built_in_spaces


@dataclass(frozen=True)
class Converted:
    """`text` is an item of `spaces`. The entry's place is in the script."""

    text: str
    entry: SpaceEntry


def convert(
    paths: Sequence[str], upstream: Upstream, catalog: Catalog, diagnostics: Diagnostics
) -> str:
    """The text of a search-space file."""
    converted = _read(paths, upstream, catalog, diagnostics)
    manifest.refuse_huge_spaces([item.entry for item in converted])
    for item in converted:
        manifest.report_if_empty(item.entry, diagnostics)
    return (
        "# Written by `kernelworks catlass convert`. Generate from it with --space.\n"
        f"format_version: {FORMAT_VERSION}\nspaces:\n" + "".join(item.text for item in converted)
    )


def warn_of_ignored_edits(scripts: Path, sources: Sources, diagnostics: Diagnostics) -> None:
    """Names each family whose space in `scripts` is neither the stock one nor the one in use."""
    if not (upstream := sources.backend.upstream) or sources.pinned:
        return
    advice = f"run `kernelworks catlass convert {scripts} -o spaces.yaml`, and pass --space"
    not_carried_over = Diagnostics()
    try:
        converted = _read([str(scripts)], upstream, sources.catalog, not_carried_over)
    except ToolError as error:
        if not sources.user_entries:
            cause = next(item for item in error.diagnostics if item.severity == "error")
            message = (
                f"edits to this file have no effect, and it cannot be converted: {cause.message}"
            )
            diagnostics.warning(f"{message}; write the spaces in YAML, for --space", cause.location)
        return
    # Whoever passes --space has seen these from `convert`.
    if not sources.user_entries:
        diagnostics.extend(not_carried_over.found)
    theirs = [item.entry for item in converted if item.entry.family.arch == sources.arch]
    stock = built_in_spaces(sources.catalog, sources.arch)
    for family, first in {entry.family.name: entry for entry in reversed(theirs)}.items():
        if _axes(theirs, family) not in (_axes(stock, family), _axes(sources.entries, family)):
            diagnostics.warning(f"this space of {family} has no effect; {advice}", first.location)


def _axes(entries: Iterable[SpaceEntry], family: str) -> list[Any]:
    return [entry.space.axes for entry in entries if entry.family.name == family]


def _read(
    paths: Sequence[str], upstream: Upstream, catalog: Catalog, diagnostics: Diagnostics
) -> list[Converted]:
    converted = []
    for values, place in upstream.read_scripts(paths, diagnostics):
        lines = (f"{key}: {_inline(value)}" for key, value in values.items())
        text = "  - " + "\n    ".join(lines) + "\n"
        # Our own reader judges the values, and its complaints move to the script's line.
        own = Diagnostics()
        entries = read_spaces(TextFile(place.file, f"spaces:\n{text}"), catalog, own)
        diagnostics.extend(replace(item, location=place) for item in own.found)
        converted += [Converted(text, replace(entry, location=place)) for entry in entries]
    diagnostics.raise_errors()
    return converted


def _inline(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1 << 30)[1:-2]
