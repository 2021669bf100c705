"""Gathers the assets from the files and the repository that a request names."""

import os
import re
from collections.abc import Sequence

from ...common.diagnostics import Diagnostic, Diagnostics, Location, ToolError, UsageError
from ...common.text import read_text
from ..model.assets import Asset, with_context
from ..requests import Sources
from .dist import list_folder
from .listing import collect_assets, read_assets

DEFAULT_ASSETS = "assets.json"

# A user before the host, whose password may hold a slash; or a key in the query.
_SECRET = re.compile(
    r"://(?:[^/]*|[^/:\[]*:(?!\d+/).*)@|[?&][\w.-]*(?:token|sig|key|pass|secret|auth|cred|jwt)[\w.-]*=",
    re.IGNORECASE,
)


def load_assets(sources: Sources, diagnostics: Diagnostics, tag: str | None = None) -> list[Asset]:
    """Reads every source. Of a repository, it asks only for release `tag`, if that is given."""
    assets = list_folder(sources, diagnostics) if sources.dist else []
    default = [] if sources.repo or sources.dist else [DEFAULT_ASSETS]
    for name in dict.fromkeys(sources.assets or default):
        with diagnostics.collecting():
            assets += read_assets(read_text(name), diagnostics)
        if not sources.assets and not os.path.lexists(DEFAULT_ASSETS):
            hint = "name the assets with --assets FILE or --repo OWNER/NAME, or give --dist"
            diagnostics.extend([Diagnostic(hint, Location(DEFAULT_ASSETS), "note")])
    diagnostics.raise_errors()
    if repo := sources.repo:
        with sources.github.connect() as github:
            releases = github.release(repo, tag) if tag else list(github.releases(repo))
        assets += collect_assets([releases], repo, diagnostics)
        diagnostics.raise_errors()
    return with_context(assets)


def require_assets(
    sources: Sources, diagnostics: Diagnostics, tag: str | None = None
) -> list[Asset]:
    if not (assets := load_assets(sources, diagnostics, tag)):
        raise ToolError("found no wheels among the assets")
    return assets


def require_addresses(assets: Sequence[Asset]) -> None:
    """For the commands that write links."""
    if any(asset.is_unpublished for asset in assets):
        raise UsageError("a link needs the address where the wheels will be; give --base-url")
    refuse_secrets(assets)


def refuse_secrets(assets: Sequence[Asset]) -> None:
    """For the commands whose output is published. The message does not repeat the address."""
    for asset in assets:
        if _SECRET.search(asset.address) or _SECRET.search(asset.release.page):
            raise ToolError(
                f"the address of {asset.wheel.name}, or of its release, holds a user, a password "
                "or a token, which would be published; list the addresses without them"
            )
