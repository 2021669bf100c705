"""Static pages in the simple repository format, as HTML and as JSON, for pip and uv.

pip discards a file whose name has a local label that its metadata lacks, so such a wheel is also
offered under the name that its metadata gives: as a copy, or as a redirect.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...common.templates import Templates
from ..model.assets import Asset, WheelFile
from ..model.versions import numbers
from ..requests import IndexRequest
from .addresses import by_page, index_name

# A file as PEP 691 lists it. The HTML page shows the same.
Link = dict[str, Any]


@dataclass
class Site:
    """`indexes` count their wheels. The others are keyed by a path inside the site."""

    links: dict[str, list[Link]] = field(default_factory=dict)
    files: dict[str, str | bytes] = field(default_factory=dict)
    copies: dict[str, WheelFile] = field(default_factory=dict)
    redirects: dict[str, str] = field(default_factory=dict)
    indexes: dict[str, int] = field(default_factory=dict)


def build_site(
    assets: Sequence[Asset], files: Mapping[str, WheelFile], request: IndexRequest
) -> Site:
    """`assets` has one upload of each build."""
    site = Site()
    render = partial(Templates(Path(__file__).with_name("templates")).render, "links.html")
    projects: dict[str, list[str]] = defaultdict(list)
    for (index, project), listed in by_page(assets).items():
        projects[index].append(project)
        site.indexes[index] = site.indexes.get(index, 0) + len(listed)
        # Where two wheels have one name without their labels, the later rebuild gets it.
        ordered = sorted(listed, key=lambda each: (each.recency, numbers(each.wheel.local or "")))
        offered = {
            link["filename"]: link
            for asset in ordered
            for link in _links(asset, files.get(asset.address), request, site)
        }
        page = f"{index}/{project}/index"
        site.links[f"{page}.json"] = links = [offered[name] for name in sorted(offered)]
        site.files[f"{page}.html"] = render(title=f"{project} for {index}", links=links)
        site.files[f"{page}.json"] = _project_json(project, links)
    for index, names in projects.items():
        site.files[f"{index}/index.html"] = render(title=index, links=_folders(names))
        listing = {"meta": {"api-version": "1.1"}, "projects": [{"name": name} for name in names]}
        site.files[f"{index}/index.json"] = _json(listing)
    own = {index_name(asset.needs) for asset in assets}
    links = _folders(index for index in projects if index in own)
    site.files["index.html"] = render(title="Package indexes", links=links, is_root=True)
    if site.redirects:
        site.files["_redirects"] = "".join(f"/{a} {b} 302\n" for a, b in site.redirects.items())
    return site


def _links(asset: Asset, file: WheelFile | None, request: IndexRequest, site: Site) -> list[Link]:
    """The wheel under its own name, and under a plain one if pip needs that."""
    wheel = asset.wheel
    sha256, size = (file.sha256, file.size) if file else (asset.sha256, asset.size)
    hashes = {"sha256": sha256} if sha256 else {}
    python = file and file.needs.requires_python
    optional = {"requires-python": python, "size": size, "upload-time": asset.uploaded}
    link: Link = {"filename": wheel.name, "url": asset.address, "hashes": hashes}
    link |= {key: value for key, value in optional.items() if value}
    may_be_renamed = file.renamed if file else request.redirects
    plain = wheel.name.replace(f"+{wheel.local}", "", 1) if may_be_renamed else wheel.name
    if wheel.variant and (file or request.redirects):
        plain = plain.removesuffix(f"-{wheel.variant}.whl") + ".whl"

    def on_site(name: str) -> Link:
        name = re.sub(r"[^A-Za-z0-9._!+-]", "_", name)
        path = f"files/{_folder(asset)}/{name}"
        if file and not request.redirects:
            site.copies[path] = file
        else:
            # Hosts differ in whether they decode a `+` before they match a rule.
            site.redirects.update(dict.fromkeys((path, quote(path, safe="/!")), asset.address))
        served = link | {"filename": name, "url": site_url(path)}
        if file:
            site.files[f"{path}.metadata"] = file.metadata
            served["core-metadata"] = {"sha256": hashlib.sha256(file.metadata).hexdigest()}
        return served

    # uv prefers the name with the label, and only on the site can that have its metadata.
    serves = request.copy_all if plain == wheel.name else not wheel.variant
    own = on_site(wheel.name) if asset.is_unpublished or (file and serves) else link
    return [own] if plain == wheel.name else [own, on_site(plain)]


def site_url(path: str) -> str:
    """As a project's page links to it."""
    return f"../../{quote(path, safe='/!')}"


def _folder(asset: Asset) -> str:
    """Apart for the builds that have one file name."""
    wheel, local = asset.wheel, (asset.wheel.local or "").strip()
    by_name_alone = local and asset.needs == wheel.needs and not wheel.variant
    return local if by_name_alone else "-".join(filter(None, (index_name(asset.needs), local)))


def _folders(names: Iterable[str]) -> list[Link]:
    return [{"filename": name, "url": f"{name}/", "hashes": {}} for name in names]


def _project_json(project: str, links: Sequence[Link]) -> str:
    # Version 1.1 promises the size of every file.
    api = "1.1" if all("size" in link for link in links) else "1.0"
    versions = list(dict.fromkeys(link["filename"].split("-")[1].lower() for link in links))
    meta = {"api-version": api}
    return _json({"meta": meta, "name": project, "versions": versions, "files": links})


def _json(content: dict[str, Any]) -> str:
    """A line for each file, so that a site in git changes by lines."""
    return json.dumps(content).replace(', {"filename"', ',\n{"filename"') + "\n"
