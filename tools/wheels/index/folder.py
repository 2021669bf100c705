"""Writes a site into a folder, where a manifest tells our files from anyone else's."""

import contextlib
import filecmp
import json
import re
from collections.abc import Iterable
from pathlib import Path

from ...common.diagnostics import Diagnostics, Location, ToolError
from ...common.format_version import FORMAT_VERSION, check_format_version
from ...common.locks import locked
from ...common.output import progress
from ...common.text import TextFile, read_text
from ...common.writer import Changes, write_files
from .site import Site

MANIFEST = ".kernelworks-index.json"

_OUR_PATH = re.compile(
    r"(?:[\w-][\w.-]*/){0,2}index\.(?:html|json)"
    r"|files/[\w.-]*\w/[^/\\]+\.whl(?:\.metadata)?|_redirects"
)


def write_site(site: Site, folder: Path, dry_run: bool) -> Changes:
    if not dry_run and not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / MANIFEST
    with locked(folder):
        earlier = read_manifest(read_text(manifest)) if manifest.exists() else set()
        _refuse_foreign_files(site, folder, earlier)
        wanted = {*site.files, *site.copies}
        files = {folder / path: content for path, content in site.files.items()}
        stale = [folder / path for path in earlier - wanted]
        final: dict[Path, str | bytes] = {manifest: _manifest(wanted)}
        changes = write_files({**files, **final}, stale=stale, root=folder, dry_run=True)

        # The manifest names a file for as long as it may exist, so a killed run blocks no other.
        interim: dict[Path, str | bytes] = (
            {} if dry_run else {manifest: _manifest(earlier | wanted)}
        )
        written, unchanged = [*changes.written], [*changes.unchanged]
        # Wheels are large, so they pass through memory one at a time, before any page links them.
        for path, source in progress(list(site.copies.items()), "copying"):
            done = write_files(
                {**interim, folder / path: source.read_bytes()}, root=folder, dry_run=dry_run
            )
            (written if folder / path in done.written else unchanged).append(folder / path)
        if not dry_run:
            write_files({**interim, **files}, stale=stale, root=folder)
            write_files(final, root=folder)
            _remove_empty_folders(stale, folder)
    return Changes(tuple(written), changes.removed, tuple(unchanged))


def read_manifest(source: TextFile) -> set[str]:
    """The paths that earlier runs wrote."""
    try:
        content = json.loads(source.text)
    except (ValueError, RecursionError):
        content = None
    if isinstance(content, dict):
        check_format_version(content, Location(source.name), required=True)
        paths = content.get("files")
        if isinstance(paths, list) and all(_OUR_PATH.fullmatch(str(path)) for path in paths):
            return set(paths)
    raise ToolError("damaged; remove it to start anew", Location(source.name))


def _manifest(paths: Iterable[str]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, "files": sorted(paths)}, indent=1) + "\n"


def _refuse_foreign_files(site: Site, folder: Path, earlier: set[str]) -> None:
    diagnostics = Diagnostics()
    for name in {*site.files, *site.copies} - earlier:
        if not (path := folder / name).is_file():
            continue
        if name in site.copies:
            same = filecmp.cmp(path, site.copies[name], shallow=False)
        else:
            content = site.files[name]
            same = path.read_bytes() == (content.encode() if isinstance(content, str) else content)
        if not same:
            problem = "was not written by this command; move it, or choose another --output"
            diagnostics.error(problem, Location(str(path)))
    diagnostics.raise_errors()


def _remove_empty_folders(removed: Iterable[Path], folder: Path) -> None:
    for path in removed:
        for parent in path.relative_to(folder).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()
