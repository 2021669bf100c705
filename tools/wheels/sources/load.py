"""Gathers the assets from the files and the repository that a request names."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...common.diagnostics import Diagnostic, Diagnostics, Location, ToolError
from ...common.text import read_text
from ..model.assets import Asset, WheelFile, with_context
from ..requests import Sources
from .listing import collect_assets, read_assets

DEFAULT_ASSETS = "assets.json"


def load_assets(sources: Sources, diagnostics: Diagnostics, tag: str | None = None) -> list[Asset]:
    """Reads every source. Of a repository, it asks only for release `tag`, if that is given."""
    assets = []
    for name in dict.fromkeys(sources.assets or ([] if sources.repo else [DEFAULT_ASSETS])):
        try:
            assets += read_assets(read_text(name), diagnostics)
        except ToolError as error:
            diagnostics.extend(error.diagnostics)
            if not sources.assets and not os.path.lexists(DEFAULT_ASSETS):
                hint = "name the assets with --assets FILE or --repo OWNER/NAME"
                diagnostics.extend([Diagnostic(hint, Location(DEFAULT_ASSETS), "note")])
    diagnostics.raise_errors()
    if repo := sources.repo:
        with sources.github.connect() as github:
            releases = github.release(repo, tag) if tag else list(github.releases(repo))
        assets += collect_assets([releases], repo, diagnostics)
        diagnostics.raise_errors()
    return with_context(assets)


def load_files(
    folder: Path | None, assets: Sequence[Asset], diagnostics: Diagnostics
) -> dict[str, WheelFile]:
    """The assets that were downloaded into `folder`, by address."""
    if folder is None:
        return {}
    from .downloads import inspect_wheels

    files = inspect_wheels(folder, assets, diagnostics)
    diagnostics.raise_errors()
    return files


def require_assets(
    sources: Sources, diagnostics: Diagnostics, tag: str | None = None
) -> list[Asset]:
    if not (assets := load_assets(sources, diagnostics, tag)):
        raise ToolError("found no wheels among the assets")
    return assets
