"""The folder that `fetch` writes and `check` reads."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

import yaml

from ..common.diagnostics import Location, ToolError, UnavailableError
from ..common.text import read_text
from ..common.writer import write_file, write_files
from .catalog import is_plain_path
from .support_table import SYMBOLS, SupportTable

RECORD = "precision_record.json"
_FAILURE = "precision_failed.txt"
_KINDS = ("yaml", "source", "url", "skip", "error", "unchanged", "data", "data[0-9]*")


@dataclass(frozen=True)
class Download:
    """A file, and exactly where it came from."""

    repository: str
    path: str
    ref: str
    sha: str
    url: str
    content: bytes = field(repr=False)


class Status(StrEnum):
    FETCHED = auto()
    UNCHANGED = auto()
    NOT_FOUND = auto()
    FAILED = auto()


@dataclass(frozen=True)
class LibraryFiles:
    """`data` holds the YAML files of the page's `datatemplate:yaml` directives, by argument."""

    tag: str
    status: Status
    in_scope: bool = True
    reason: str = ""
    source: Download | None = None
    data: dict[str, Download] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    version: str
    previous: str | None
    table: Download
    libraries: tuple[LibraryFiles, ...]
    manifests: tuple[Download, ...] = ()


def write_snapshot(folder: Path, snapshot: Snapshot, table: SupportTable) -> None:
    """Replaces every file of an earlier run, so that none is taken for this one's."""
    files: dict[Path, str | bytes] = {}

    def keep(name: str, download: Download) -> dict[str, str]:
        files[folder / name] = download.content
        return {"file": name, **_origin(download)}

    def text(tag: str, kind: str, content: str) -> None:
        files[folder / f"precision_{tag}_{kind}.txt"] = content

    for tag, listed in table.libraries.items():
        levels = {entry.name: SYMBOLS[entry.level] for entry in listed.entries.values()}
        text(tag, "yaml", yaml.safe_dump({tag: levels}, allow_unicode=True))
    records = []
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
    in_scope = (library.tag for library in snapshot.libraries if library.in_scope)
    files[folder / "precision_libs.txt"] = "\n".join(in_scope)
    record = {
        "format_version": 1,
        "version": snapshot.version,
        "previous": snapshot.previous,
        # At its path in the repository, so that one patch applies both here and to a clone.
        "table": keep(snapshot.table.path, snapshot.table),
        "manifests": [_origin(download) for download in snapshot.manifests],
        "libraries": records,
    }
    files[folder / RECORD] = json.dumps(record, indent=2) + "\n"
    stale = [path for kind in _KINDS for path in folder.glob(f"precision_*_{kind}.txt")]
    write_files(files, stale=stale, root=folder)
    (folder / _FAILURE).unlink(missing_ok=True)


def mark_unfinished(folder: Path, reason: str) -> None:
    """Keeps an earlier run's files from passing for the result of one that did not finish."""
    if (folder / RECORD).exists():
        write_file(folder / _FAILURE, reason + "\n")


def read_snapshot(folder: Path) -> Snapshot:
    if (folder / _FAILURE).exists():
        reason = read_text(folder / _FAILURE).text.strip()
        raise UnavailableError(f"the last fetch did not finish: {reason}", Location(str(folder)))
    if not (folder / RECORD).is_file():
        raise ToolError(
            f"no {RECORD} here; name a folder that `fetch` wrote", Location(str(folder))
        )
    source = read_text(folder / RECORD)

    def download(record: Any) -> Download:
        if not is_plain_path(record["file"]):
            raise ValueError(f"'{record['file']}' is outside the folder")
        origin = (str(record[key]) for key in ("repository", "path", "ref", "sha", "url"))
        repository, path, ref, sha, url = origin
        try:
            return Download(repository, path, ref, sha, url, (folder / record["file"]).read_bytes())
        except OSError as error:
            place = Location(str(folder / record["file"]))
            raise UnavailableError(f"{error.strerror}; run `fetch` again", place) from None

    try:
        record = json.loads(source.text)
        if record["format_version"] != 1:
            raise ToolError("this release reads format_version 1 only", Location(source.name))
        libraries = tuple(
            LibraryFiles(
                str(item["tag"]),
                Status(item["status"]),
                bool(item["in_scope"]),
                str(item["reason"]),
                download(item["source"]) if item["source"] else None,
                {argument: download(data) for argument, data in item["data"].items()},
            )
            for item in record["libraries"]
        )
        return Snapshot(record["version"], record["previous"], download(record["table"]), libraries)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        problem = f"damaged ({type(error).__name__}: {error}); run `fetch` again"
        raise ToolError(problem, Location(source.name)) from None


def _origin(download: Download) -> dict[str, str]:
    return {key: value for key, value in asdict(download).items() if key != "content"}
