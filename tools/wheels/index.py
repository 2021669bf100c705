"""Static pages in the simple repository format, from which pip and uv install.

Installers know nothing of CUDA or torch, so each combination is an index of its own. pip also
discards a file whose name has a local label that its metadata lacks, so such a wheel is offered
under the name that its metadata gives: as a copy, or as a redirect.
"""

import hashlib
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.version import Version

from ..common.diagnostics import Diagnostics, Location, ToolError
from ..common.templates import template_environment
from ..common.text import read_text
from .assets import Asset, newest_copies, pinned
from .names import Wheel
from .versions import newest_first

MANIFEST = ".kernelworks-index.json"
MAX_METADATA_BYTES = 1 << 20

_OUR_PATH = re.compile(r"(?:[\w-][\w.-]*/){0,2}index\.html|files/[\w.]*\w/[^/\\]+\.whl|_redirects")


@dataclass(frozen=True)
class Link:
    text: str
    address: str
    requires_python: str = ""


@dataclass(frozen=True)
class WheelFile:
    """A downloaded asset. It was `renamed` if its metadata lacks the name's local label."""

    path: Path
    sha256: str
    requires_python: str
    renamed: bool


@dataclass(frozen=True)
class Site:
    """Both mappings are keyed by a path inside the site."""

    texts: dict[str, str]
    copies: dict[str, Path]
    pages: dict[str, list[Asset]]


def page_name(wheel: Wheel) -> str:
    """Depends on this wheel alone, so that no later release changes an index's address."""
    needs, parts = wheel.needs, []
    if needs.accelerator == "cuda" and needs.accelerator_version:
        parts.append("cu" + "".join(needs.accelerator_version.split(".")[:2]))
    elif needs.accelerator:
        parts.append(f"{needs.accelerator}{needs.accelerator_version}")
    if needs.torch:
        parts.append("torch" + re.sub(r">=(.*)", r"\1andhigher", needs.torch))
    if needs.cxx11abi is not None:
        parts.append(f"cxx11abi{str(needs.cxx11abi).lower()}")
    return "-".join(parts) or "any"


def build_site(assets: Sequence[Asset], files: dict[str, WheelFile], redirects: bool) -> Site:
    pages: dict[str, list[Asset]] = defaultdict(list)
    projects: dict[tuple[str, str], list[Link]] = defaultdict(list)
    copies, rules = {}, []
    for asset in newest_copies(assets):
        wheel, file = asset.wheel, files.get(asset.wheel.name)
        pages[page_name(wheel)].append(asset)
        links = projects[page_name(wheel), wheel.project]
        sha256, python = (file.sha256, file.requires_python) if file else (asset.sha256, "")
        if not (file and file.renamed):
            links.append(Link(wheel.name, pinned(asset.address, sha256), python))
        if wheel.local and (file.renamed if file else redirects):
            name = wheel.name.replace(f"+{wheel.local}", "", 1)
            name = re.sub(r"[^A-Za-z0-9._!-]", "_", name)
            path = f"files/{wheel.local.strip()}/{name}"
            links.append(Link(name, pinned(f"../../{path}", sha256), python))
            if file and not redirects:
                copies[path] = file.path
            else:
                rules.append(f"/{path} {asset.address} 302\n")

    template = template_environment(Path(__file__).with_name("templates"))
    render = template.get_template("links.html.j2").render
    pages = {name: pages[name] for name in sorted(pages, key=lambda n: (newest_first(n), n))}
    texts = {"index.html": render(title="Package indexes", links=_folders(pages), is_root=True)}
    for page, listed in pages.items():
        names = sorted({asset.wheel.project for asset in listed})
        texts[f"{page}/index.html"] = render(title=page, links=_folders(names), is_root=False)
    for (page, project), links in projects.items():
        title = f"{project} for {page}"
        texts[f"{page}/{project}/index.html"] = render(title=title, links=links, is_root=False)
    if rules:
        texts["_redirects"] = "".join(rules)
    manifest = {"format_version": 1, "files": sorted([*texts, *copies])}
    texts[MANIFEST] = json.dumps(manifest, indent=1) + "\n"
    return Site(texts, copies, pages)


def earlier_files(folder: Path) -> list[Path]:
    """What the last run wrote there."""
    if not (manifest := folder / MANIFEST).exists():
        return []
    try:
        content = json.loads(read_text(manifest).text)
    except (ValueError, RecursionError):
        content = None
    match content:
        case {"format_version": 1, "files": list(paths)} if all(
            isinstance(path, str) and _OUR_PATH.fullmatch(path) for path in paths
        ):
            return [folder / path for path in paths]
    problem = "damaged, or written by a later version; remove it to start anew"
    raise ToolError(problem, Location(str(manifest)))


def inspect_wheels(
    folder: Path, assets: Sequence[Asset], diagnostics: Diagnostics
) -> dict[str, WheelFile]:
    """Reads the assets that have been downloaded into `folder`."""
    present = {path.name: path for path in folder.iterdir()}
    files = {}
    for asset in newest_copies(assets):
        if path := present.get(asset.wheel.name):
            try:
                files[path.name] = _inspect(path, asset)
            except (zipfile.BadZipFile, ValueError) as error:
                diagnostics.error(f"not a usable wheel: {error}", Location(str(path)))
    if not present.keys() & {asset.wheel.name for asset in assets}:
        diagnostics.error("holds none of the listed wheels", Location(str(folder)))
    return files


def _inspect(path: Path, asset: Asset) -> WheelFile:
    with zipfile.ZipFile(path) as archive:
        found = [n for n in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", n)]
        if len(found) != 1:
            raise ValueError(f"it has {len(found)} METADATA files")
        with archive.open(found[0]) as entry:
            metadata = BytesHeaderParser().parsebytes(entry.read(MAX_METADATA_BYTES))
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if asset.sha256 and asset.sha256 != sha256:
        raise ValueError(f"its hash is not that of the asset in release {asset.release.tag}")
    wheel, version = asset.wheel, Version(str(metadata.get("Version", "")))
    named = Version(wheel.name.split("-")[1])
    if version not in (named, wheel.version):
        raise ValueError(f"its metadata gives the version {version}, which its name does not")
    return WheelFile(path, sha256, str(metadata.get("Requires-Python", "")), version != named)


def _folders(names: Iterable[str]) -> list[Link]:
    return [Link(name, f"{name}/") for name in names]
