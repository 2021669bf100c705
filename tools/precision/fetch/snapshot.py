"""The folder that `fetch` writes and `check` reads."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ...common.diagnostics import Location, ToolError, UnavailableError
from ...common.enums import TextEnum
from ...common.format_version import FORMAT_VERSION, check_format_version
from ...common.locks import locked
from ...common.text import TextFile, decode, read_bytes, read_text
from ...common.writer import write_file, write_files
from ..model.catalog import is_plain_path
from ..model.support_table import SYMBOLS, SupportTable

RECORD = "precision_record.json"
_FAILURE = "precision_failed.txt"
_KINDS = ("yaml", "source", "url", "skip", "error", "unchanged", "data", "data[0-9]*")
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Download:
    """A file, and exactly where it came from."""

    repository: str
    path: str
    ref: str
    sha: str
    url: str
    content: bytes = field(repr=False)

    @property
    def name(self) -> str:
        return f"{self.repository}/{self.path}" if self.repository else self.path

    @property
    def path_among_clones(self) -> str:
        """Where it is in a folder that holds a clone of each repository."""
        return self.name.partition("/")[2] if self.repository else self.path

    def as_text(self) -> TextFile:
        return decode(self.content, self.name)


class Status(TextEnum):
    FETCHED = "fetched"
    UNCHANGED = "unchanged"
    NOT_FOUND = "not_found"
    FAILED = "failed"


@dataclass(frozen=True)
class LibraryFiles:
    """`data` holds the YAML files of the page's `datatemplate:yaml` directives, by argument.

    Where the table is assembled, `own` is the library's part of it, and `related` are its other
    pages and its public headers.
    """

    tag: str
    status: Status
    in_scope: bool = True
    reason: str = ""
    source: Download | None = None
    data: dict[str, Download] = field(default_factory=dict)
    own: Download | None = None
    related: tuple[Download, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    """If `is_assembled`, `table` is the meta file, and `copy` a built table that lies beside it."""

    version: str
    previous: str | None
    table: Download
    libraries: tuple[LibraryFiles, ...]
    manifests: tuple[Download, ...] = ()
    is_assembled: bool = False
    copy: Download | None = None


def write_snapshot(folder: Path, snapshot: Snapshot, table: SupportTable) -> None:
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
        levels = {entry.name: SYMBOLS[entry.level] for entry in listed.entries.values()}
        text(tag, "yaml", yaml.safe_dump({tag: levels}, allow_unicode=True))
    records: list[dict[str, Any]] = []
    for library in snapshot.libraries:
        tag, source = library.tag, library.source
        if library.status is Status.FETCHED and source:
            text(tag, "url", source.url)
        else:
            text(tag, "error" if library.status is Status.FAILED else "skip", library.reason)
        kind = "source" if library.status is Status.FETCHED else "unchanged"
        records.append(
            {
                "tag": tag,
                "status": library.status,
                "in_scope": library.in_scope,
                "reason": library.reason,
                "source": source and keep(f"precision_{tag}_{kind}.txt", source),
                "data": {
                    argument: keep(f"precision_{tag}_data{index or ''}.txt", download)
                    for index, (argument, download) in enumerate(library.data.items())
                },
            }
        )
        if snapshot.is_assembled:
            records[-1]["own"] = library.own and keep_in_place(library.own)
            records[-1]["related"] = list(map(keep_in_place, library.related))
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
    files[folder / RECORD] = json.dumps(record, indent=2) + "\n"
    with locked(folder):
        stale = [path for kind in _KINDS for path in folder.glob(f"precision_*_{kind}.txt")]
        write_files(files, stale=[*stale, *_recorded_files(folder), folder / _FAILURE], root=folder)


def _recorded_files(folder: Path) -> list[Path]:
    """The files that the last run kept at their paths in a repository, unless they were edited."""
    try:
        record = json.loads(read_text(folder / RECORD).text)
        libraries = record["libraries"]
        kept = [record["table"], record.get("copy"), *(each.get("own") for each in libraries)]
        kept += [file for each in libraries for file in each.get("related", ())]
        return [
            path
            for file in filter(None, kept)
            if is_plain_path(file["file"])
            and (path := folder / file["file"]).is_file()
            and _blob_sha(path.read_bytes()) == file["sha"]
        ]
    except (ToolError, *_DAMAGE):
        return []


def _blob_sha(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


def mark_unfinished(folder: Path, reason: str) -> None:
    """Keeps an earlier run's files from passing for the result of one that did not finish."""
    if (folder / RECORD).exists():
        write_file(folder / _FAILURE, reason + "\n")


def is_fetched_folder(folder: Path) -> bool:
    return (folder / RECORD).exists() or (folder / _FAILURE).exists()


def read_snapshot(folder: Path) -> Snapshot:
    if (folder / _FAILURE).exists():
        reason = read_text(folder / _FAILURE).text.strip()
        raise UnavailableError(f"the last fetch did not finish: {reason}", Location(str(folder)))
    source = read_text(folder / RECORD)

    def download(record: Any) -> Download:
        if not is_plain_path(record["file"]):
            raise ValueError(f"'{record['file']}' is outside the folder")
        origin = (str(record[key]) for key in ("repository", "path", "ref", "sha", "url"))
        repository, path, ref, sha, url = origin
        try:
            return Download(repository, path, ref, sha, url, read_bytes(folder / record["file"]))
        except ToolError as error:
            (problem,) = error.diagnostics
            raise UnavailableError(
                f"{problem.message}; run `fetch` again", problem.location
            ) from None

    try:
        record = json.loads(source.text)
        check_format_version(dict(record), Location(source.name), required=True)
        libraries = tuple(
            LibraryFiles(
                str(item["tag"]),
                Status(item["status"]),
                bool(item["in_scope"]),
                str(item["reason"]),
                download(item["source"]) if item["source"] else None,
                {argument: download(data) for argument, data in item["data"].items()},
                download(item["own"]) if item.get("own") else None,
                tuple(map(download, item.get("related", ()))),
            )
            for item in record["libraries"]
        )
        return Snapshot(
            str(record["version"]),
            record["previous"],
            download(record["table"]),
            libraries,
            is_assembled=bool(record.get("assembled")),
            copy=download(record["copy"]) if record.get("copy") else None,
        )
    except _DAMAGE as error:
        problem = f"damaged ({type(error).__name__}: {error}); run `fetch` again"
        raise ToolError(problem, Location(source.name)) from None


def _origin(download: Download) -> dict[str, str]:
    return {key: value for key, value in asdict(download).items() if key != "content"}
