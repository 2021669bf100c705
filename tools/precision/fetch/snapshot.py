"""The folder that `fetch` writes and `check` reads."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...common.diagnostics import Location, ToolError, UnavailableError
from ...common.enums import TextEnum
from ...common.format_version import check_format_version
from ...common.text import TextFile, decode, read_bytes, read_text
from ..model.catalog import is_plain_path
from ..model.version import Ref

RECORD = "precision_record.json"
FAILURE = "precision_failed.txt"
DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Download:
    """A file, and exactly where it came from."""

    repository: str
    path: str
    ref: str
    url: str
    content: bytes = field(repr=False)

    @classmethod
    def local(cls, path: str, content: bytes) -> "Download":
        return cls("", path, "", "", content)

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


def is_fetched_folder(folder: Path) -> bool:
    return (folder / RECORD).exists() or (folder / FAILURE).exists()


def read_snapshot(folder: Path) -> Snapshot:
    if (folder / FAILURE).exists():
        reason = read_text(folder / FAILURE).text.strip()
        raise UnavailableError(f"the last fetch did not finish: {reason}", Location(str(folder)))
    source = read_text(folder / RECORD)

    def download(record: Any) -> Download:
        if not is_plain_path(record["file"]):
            raise ValueError(f"'{record['file']}' is outside the folder")
        repository, path, ref, url = (str(record[k]) for k in ("repository", "path", "ref", "url"))
        try:
            return Download(repository, path, ref, url, read_bytes(folder / record["file"]))
        except ToolError as error:
            (problem,) = error.diagnostics
            message = f"{problem.message}; run `fetch` again"
            raise UnavailableError(message, problem.location) from None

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
            str(Ref.parse(record["version"])),
            record["previous"],
            download(record["table"]),
            libraries,
            is_assembled=bool(record.get("assembled")),
            copy=download(record["copy"]) if record.get("copy") else None,
        )
    except DAMAGE as error:
        problem = f"damaged ({type(error).__name__}: {error}); run `fetch` again"
        raise ToolError(problem, Location(source.name)) from None
