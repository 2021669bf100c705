"""Gathers the assets from the files, the folder and the repository that a request names."""

import os
import re
from collections.abc import Sequence
from urllib.parse import quote

from ...common.diagnostics import Diagnostic, Diagnostics, Location, ToolError, UsageError
from ...common.text import read_text, readable_name
from ..model.assets import Asset, Release, with_context
from ..model.names import parse_name
from ..requests import Sources
from .listing import collect_assets, encoded, read_assets

DEFAULT_ASSETS = "assets.json"

# A user before the host, whose password may hold a slash; or a key in the query.
_SECRET = re.compile(
    r"://(?:[^/]*|[^/:\[]*:(?!\d+/).*)@|[?&][\w.-]*(?:token|sig|key|pass|secret|auth|cred|jwt)[\w.-]*=",
    re.IGNORECASE,
)


def load_assets(sources: Sources, diagnostics: Diagnostics, tag: str | None = None) -> list[Asset]:
    """Reads every source. Of a repository, it asks only for release `tag`, if that is given."""
    assets = _list_folder(sources, diagnostics) if sources.dist else []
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


def _list_folder(sources: Sources, diagnostics: Diagnostics) -> list[Asset]:
    """A folder of wheels as a release. With no base address, a wheel's is that of its file."""
    assert sources.dist
    tag = readable_name(sources.tag or "")
    files = page = encoded(readable_name(sources.base_url)) if sources.base_url else ""
    if found := re.fullmatch(r"(https://github\.com/[^/]+/[^/]+?)(\.git|/releases)?", files):
        if not tag:
            raise UsageError("on GitHub, a wheel's address has its release's tag; give --tag")
        files, page = (f"{found[1]}/releases/{kind}/{quote(tag)}" for kind in ("download", "tag"))
    elif found := re.fullmatch(r"(.+/releases)/download/(.+)", files):
        page = f"{found[1]}/tag/{found[2]}"
    assets = []
    for path in sorted(sources.dist.absolute().iterdir()):
        if path.suffix.lower() != ".whl" or path.name.startswith("."):
            continue
        try:
            wheel = parse_name(readable_name(path.name))
        except ValueError as error:
            diagnostics.error(f"no installer takes this name: {error}", Location(str(path)))
            continue
        address = f"{files}/{quote(wheel.name)}" if files else path.as_uri()
        # A plain folder has no page, so a link leads to the file.
        release = Release(tag, address if page == files else page)
        assets.append(Asset(wheel, address, release, wheel.needs, path=path))
    if not assets:
        diagnostics.warning("no wheel lies directly in this folder", Location(str(sources.dist)))
    return assets
