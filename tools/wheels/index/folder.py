"""Writes a site into a folder, losing neither a wheel of an earlier run nor anyone else's file."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ...common.diagnostics import Location, ToolError
from ...common.format_version import FORMAT_VERSION, check_format_version
from ...common.locks import locked
from ...common.output import progress
from ...common.text import TextFile, read_text
from ...common.writer import Changes, write_files
from ..model.assets import Asset
from ..requests import IndexRequest
from .site import Site, site_url

MANIFEST = ".kernelworks-index.json"

_OUR_PATH = re.compile(
    r"(?:[\w-][\w.-]*/){0,2}index\.(?:html|json)"
    r"|files/[\w.-]*\w/[^/\\]+\.whl(?:\.metadata)?|_redirects"
)


# The checksums that each of our files may have. The first release recorded none.
Manifest = Mapping[str, list[str]]


def write_site(site: Site, assets: Sequence[Asset], request: IndexRequest) -> Changes:
    folder, dry_run = request.output, request.check
    if not dry_run and not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / MANIFEST
    with locked(folder):
        earlier = read_manifest(read_text(manifest)) if manifest.exists() else {}
        if not request.prune:
            _refuse_losses(site, assets, folder, earlier)
        wanted = {path: [_checksum(content)] for path, content in site.files.items()}
        wanted |= {path: [file.sha256[:16]] for path, file in site.copies.items()}
        files = {folder / path: content for path, content in site.files.items()}
        stale = [folder / path for path in earlier.keys() - wanted.keys()]
        final: dict[Path, str | bytes] = {manifest: _manifest(wanted)}

        def is_ours(path: Path) -> bool:
            name = path.relative_to(folder).as_posix()
            if path == manifest or earlier.get(name) == []:
                return True
            data = path.read_bytes()
            # Git may change a page's line ends, which is no edit.
            found = {_checksum(data), _checksum(data.replace(b"\r\n", b"\n"))}
            return not found.isdisjoint(earlier.get(name, []) + wanted.get(name, []))

        check = partial(write_files, root=folder, replaceable=is_ours, force=request.force)
        inputs = [*request.sources.assets, *(str(file.path) for file in site.copies.values())]
        changes = check({**files, **final}, stale=stale, inputs=inputs, dry_run=True)
        check({folder / path: b"" for path in site.copies}, dry_run=True)

        # The manifest names a file for as long as it may exist, so a killed run blocks no other.
        both = {path: old and old + wanted.get(path, []) for path, old in earlier.items()}
        interim: dict[Path, str | bytes] = {} if dry_run else {manifest: _manifest(wanted | both)}
        written, unchanged = [*changes.written], [*changes.unchanged]
        # Wheels are large, so they pass through memory one at a time, before any page links them.
        for path, file in progress(list(site.copies.items()), "copying"):
            wheel = {folder / path: file.path.read_bytes()}
            done = write_files({**interim, **wheel}, root=folder, dry_run=dry_run)
            (written if folder / path in done.written else unchanged).append(folder / path)
        if not dry_run:
            write_files({**interim, **files}, stale=stale, root=folder)
            write_files(final, root=folder)
            _remove_empty_folders(stale, folder)
    return Changes(tuple(written), changes.removed, tuple(unchanged))


def read_manifest(source: TextFile) -> Manifest:
    try:
        content = json.loads(source.text)
    except (ValueError, RecursionError):
        content = None
    if isinstance(content, dict):
        check_format_version(content, Location(source.name), required=True)
        paths, checksums = content.get("files", ""), content.get("checksums", {})
        is_shaped = isinstance(paths, list) and isinstance(checksums, dict)
        if is_shaped and all(_OUR_PATH.fullmatch(str(path)) for path in paths):
            return {path: str(checksums.get(path, "")).split() for path in paths}
    raise ToolError("damaged; remove it to start anew", Location(source.name))


def _manifest(files: Manifest) -> str:
    checksums = {path: " ".join(sorted(set(files[path]))) for path in sorted(files)}
    content = {"format_version": FORMAT_VERSION, "files": [*checksums], "checksums": checksums}
    return json.dumps(content, indent=1) + "\n"


def _checksum(content: str | bytes) -> str:
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


def _remove_empty_folders(removed: Iterable[Path], folder: Path) -> None:
    for path in removed:
        for parent in path.relative_to(folder).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()


def _refuse_losses(site: Site, assets: Sequence[Asset], folder: Path, paths: Iterable[str]) -> None:
    """A name may move to another page, and a file may give way to a listed later upload."""
    now = [link for links in site.links.values() for link in links]
    offered = {(link["filename"], link["url"]) for link in now}
    # The site is the only home of these, so a rebuild under the same name would lose the file.
    unpublished = {asset.path for asset in assets if asset.is_unpublished}
    sole = {site_url(path) for path, file in site.copies.items() if file.path in unpublished}
    known = {url for _, url in offered} - sole | {asset.address for asset in assets}
    hashes = {link["hashes"].get("sha256") for link in now} | {asset.sha256 for asset in assets}
    lost = set()
    for path in (path for path in paths if path.count("/") == 2 and path.endswith("/index.json")):
        names = {link["filename"] for link in site.links.get(path, ())}
        for name, url, sha256 in _earlier_links(folder / path):
            stays = name in names or (name, url) in offered
            if not (stays and (url in known or (sha256 and sha256 in hashes))):
                lost.add(name)
    if lost:
        raise ToolError(
            f"{len(lost)} wheel(s), such as {min(lost)}, would leave the index; give every "
            "release, with --assets, --repo or --dist and the same --wheels or --redirects as "
            "before, or give --prune to remove or replace them",
            Location(str(folder)),
        )


def _earlier_links(path: Path) -> list[tuple[str, str, str]]:
    """The name, address and hash of each."""
    try:
        return [
            (str(file["filename"]), str(file["url"]), str(file["hashes"].get("sha256", "")))
            for file in json.loads(path.read_bytes())["files"]
        ]
    except FileNotFoundError:
        return []
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        problem = "damaged, so what it offered is unknown; remove it, and give every release"
        raise ToolError(problem, Location(str(path))) from None
