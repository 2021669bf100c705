"""Lists a folder of wheels as a release."""

import re
from urllib.parse import quote

from ...common.diagnostics import Diagnostics, Location, UsageError
from ...common.text import readable_name
from ..model.assets import Asset, Release
from ..model.names import parse_name
from ..requests import Sources
from .listing import encoded


def list_folder(sources: Sources, diagnostics: Diagnostics) -> list[Asset]:
    """With no base address, each wheel's address is that of its file."""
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
