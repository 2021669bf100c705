"""Keeps a run from taking off the site a wheel that an earlier run put there."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...common.diagnostics import Location, ToolError
from ..model.assets import Asset
from .site import Link, Site, site_url


def refuse_losses(site: Site, assets: Sequence[Asset], folder: Path, paths: Iterable[str]) -> None:
    """A name may move to another page, and a file may give way to a listed later upload."""
    now = {path: _links(page) for path, page in site.files.items() if _is_project_page(path)}
    offered = {(link.text, link.url) for links in now.values() for link in links}
    # The site is the only home of these, so a rebuild under the same name would lose the file.
    unpublished = {asset.path for asset in assets if asset.is_unpublished}
    sole = {site_url(path) for path, file in site.copies.items() if file.path in unpublished}
    known = {url for _, url in offered} - sole | {asset.address for asset in assets}
    hashes = {link.sha256 for links in now.values() for link in links}
    hashes = (hashes | {asset.sha256 for asset in assets}) - {None}
    lost = set()
    for path in filter(_is_project_page, paths):
        names = {link.text for link in now.get(path, ())}
        for link in _earlier_links(folder / path):
            stays = link.text in names or (link.text, link.url) in offered
            if not (stays and (link.url in known or link.sha256 in hashes)):
                lost.add(link.text)
    if lost:
        raise ToolError(
            f"{len(lost)} wheel(s), such as {min(lost)}, would leave the index; give every "
            "release, with --assets, --repo or --dist and the same --wheels or --redirects as "
            "before, or give --prune to remove or replace them",
            Location(str(folder)),
        )


def _is_project_page(path: str) -> bool:
    return path.count("/") == 2 and path.endswith("/index.json")


def _earlier_links(path: Path) -> list[Link]:
    try:
        return _links(path.read_bytes())
    except FileNotFoundError:
        return []
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        problem = "damaged, so what it offered is unknown; remove it, and give every release"
        raise ToolError(problem, Location(str(path))) from None


def _links(page: str | bytes) -> list[Link]:
    return [
        Link(str(file["filename"]), str(file["url"]), file["hashes"].get("sha256"))
        for file in json.loads(page)["files"]
    ]
