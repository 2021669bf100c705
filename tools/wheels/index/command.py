"""From a request to a written site."""

from collections.abc import Sequence

from ...common.diagnostics import Diagnostic, Diagnostics
from ...common.writer import Changes
from ..model.assets import Asset, uploads_by_build
from ..requests import IndexRequest
from ..sources.load import load_files, require_assets
from .folder import write_site
from .site import Hosting, Site, build_site

_NAMED_IN_A_WARNING = 5


def index(request: IndexRequest, diagnostics: Diagnostics) -> tuple[Site, Changes]:
    assets = require_assets(request.sources, diagnostics)
    files = load_files(request.wheels, assets, diagnostics)
    builds = uploads_by_build(assets)
    newest = [uploads[0] for uploads in builds]
    _warn_of_rebuilds(builds, diagnostics)
    unread = [asset for asset in newest if asset.address not in files]
    if request.copy_all and unread:
        name = unread[0].wheel.name
        diagnostics.warning(f"{len(unread)} wheel(s), such as {name}, are not in --wheels to copy")
    if not request.redirects and (count := sum(bool(asset.wheel.local) for asset in unread)):
        message = (
            f"{count} name(s) have a local label. pip, unlike uv, refuses such a wheel if it was "
            "renamed after its build; --wheels or --redirects works around that"
        )
        diagnostics.extend([Diagnostic(message, severity="note")])
    if not request.redirects and (count := sum(bool(asset.wheel.variant) for asset in unread)):
        diagnostics.warning(
            f"{count} name(s) have a variant label, which most installers pass over; "
            "--wheels or --redirects also offers them without it"
        )

    hosting = Hosting.COPY_ALL if request.copy_all else Hosting.COPY_RENAMED
    site = build_site(newest, files, Hosting.REDIRECT if request.redirects else hosting)
    changes = write_site(site, request.output, dry_run=request.check)
    if request.check:
        changes.raise_if_any()
    return site, changes


def _warn_of_rebuilds(builds: Sequence[list[Asset]], diagnostics: Diagnostics) -> None:
    """A page can list a name once, so of several files under it, only the newest is offered."""
    hidden = []
    for newest, *older in builds:
        # Without a hash or a size, only a known order makes a later upload a replacement.
        if tags := [
            other.release.tag or other.address
            for other in older
            if (same := other.is_same_file(newest)) is False
            or (same is None and other.recency == newest.recency)
        ]:
            hidden.append(
                f"{newest.wheel.name} is listed from {newest.release.tag or newest.address}; "
                f"another file has that name in {', '.join(tags)}"
            )
    for message in hidden[:_NAMED_IN_A_WARNING]:
        diagnostics.warning(message)
    if len(hidden) > _NAMED_IN_A_WARNING:
        diagnostics.warning(f"so it is with {len(hidden) - _NAMED_IN_A_WARNING} more name(s)")
