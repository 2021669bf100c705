"""Writes a snapshot into a folder, sparing what a person put or changed there."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from ...common.diagnostics import ToolError
from ...common.format_version import FORMAT_VERSION
from ...common.locks import locked
from ...common.text import read_text
from ...common.writer import write_file, write_files
from ..model.catalog import is_plain_path, load_catalog
from ..model.support_table import SYMBOLS, SupportTable
from .snapshot import DAMAGE, FAILURE, RECORD, Download, Snapshot, Status

_LIBRARY_FACTS = ("tag", "status", "in_scope", "reason")
_PER_LIBRARY = re.compile(r"precision_(.+)_(?:yaml|source|url|skip|error|unchanged|data\d*)\.txt")


def write_snapshot(
    folder: Path, snapshot: Snapshot, table: SupportTable, inputs: Iterable[str | None], force: bool
) -> None:
    """Replaces every file of an earlier run, so that none is taken for this one's."""
    files: dict[Path, str | bytes] = {}

    def keep(name: str, download: Download) -> dict[str, str]:
        files[folder / name] = download.content
        return {"file": name, **_origin(download)}

    def keep_in_place(download: Download) -> dict[str, str]:
        return keep(download.path_among_clones, download)

    def text(tag: str, kind: str, content: str) -> None:
        files[folder / f"precision_{tag}_{kind}.txt"] = content

    for tag, listed in table.libraries.items():
        levels = {entry.mention.name: SYMBOLS[entry.level] for entry in listed.entries.values()}
        text(tag, "yaml", yaml.safe_dump({tag: levels}, allow_unicode=True))
    records: list[dict[str, Any]] = []
    for library in snapshot.libraries:
        tag, source = library.tag, library.source
        if library.status is Status.FETCHED and source:
            text(tag, "url", source.url)
        else:
            text(tag, "error" if library.status is Status.FAILED else "skip", library.reason)
        kind = "source" if library.status is Status.FETCHED else "unchanged"
        record: dict[str, Any] = {key: getattr(library, key) for key in _LIBRARY_FACTS}
        record["source"] = source and keep(f"precision_{tag}_{kind}.txt", source)
        record["data"] = {
            argument: keep(f"precision_{tag}_data{index or ''}.txt", download)
            for index, (argument, download) in enumerate(library.data.items())
        }
        if snapshot.is_assembled:
            record["own"] = library.own and keep_in_place(library.own)
            record["related"] = list(map(keep_in_place, library.related))
        records.append(record)
    in_scope = (library.tag for library in snapshot.libraries if library.in_scope)
    files[folder / "precision_libs.txt"] = "\n".join(in_scope)
    record = {
        "format_version": FORMAT_VERSION,
        "version": snapshot.version,
        "previous": snapshot.previous,
        # At its path in the repository, so that one patch applies both here and to a clone.
        "table": keep(snapshot.table.path, snapshot.table),
        "manifests": [_origin(download) for download in snapshot.manifests],
        "libraries": records,
    }
    if snapshot.is_assembled:
        record["assembled"] = True
        record["copy"] = snapshot.copy and keep(snapshot.copy.path, snapshot.copy)
    record["files"] = {p.relative_to(folder).as_posix(): _blob_sha(files[p]) for p in files}
    files[folder / RECORD] = json.dumps(record, indent=2) + "\n"
    with locked(folder):
        _replace(folder, files, set(table.libraries), list(filter(None, inputs)), force)


def mark_unfinished(folder: Path, reason: str) -> None:
    """Keeps an earlier run's files from passing for the result of one that did not finish."""
    if (folder / RECORD).exists():
        write_file(folder / FAILURE, reason + "\n")


def _replace(
    folder: Path, files: dict[Path, str | bytes], tags: set[str], inputs: list[str], force: bool
) -> None:
    recorded, earlier_tags = _earlier_run(folder)
    tags = {*tags, *earlier_tags, *load_catalog().libraries}
    # ROCm's script leaves no record, so its files are known by their names.
    named = {folder / name for name in (RECORD, FAILURE, "precision_libs.txt")} | {
        path
        for path in folder.glob("precision_*.txt")
        if (match := _PER_LIBRARY.fullmatch(path.name)) and match[1] in tags
    }

    def is_ours(path: Path) -> bool:
        return _blob_sha(path.read_bytes()) == recorded[path] if path in recorded else path in named

    # An edited file at its path in a repository can stay, since only the record leads to it.
    stale = [*named, *(path for path in recorded if path.is_file() and is_ours(path))]
    write_files(files, stale=stale, root=folder, inputs=inputs, replaceable=is_ours, force=force)


def _earlier_run(folder: Path) -> tuple[dict[Path, str], set[str]]:
    """The blob SHA of each file that it wrote, and its libraries."""
    try:
        record = json.loads(read_text(folder / RECORD).text)
        kept = [record["table"], record.get("copy")]
        for each in record["libraries"]:
            kept += [each["source"], each.get("own"), *each["data"].values()]
            kept += each.get("related", ())
        shas = {file["file"]: file["sha"] for file in filter(None, kept)} | record.get("files", {})
        paths = {folder / name: sha for name, sha in shas.items() if is_plain_path(name)}
        return paths, {each["tag"] for each in record["libraries"]}
    except (ToolError, *DAMAGE):
        return {}, set()


def _blob_sha(content: str | bytes) -> str:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def _origin(download: Download) -> dict[str, str]:
    place = {"repository": download.repository, "path": download.path, "ref": download.ref}
    return place | {"sha": _blob_sha(download.content), "url": download.url}
