"""Replies kept on disk with their ETags, so that a repeated request downloads nothing."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from .command import note
from .diagnostics import Diagnostic, Location, ToolError
from .writer import write_file


@dataclass(frozen=True)
class Reply:
    body: bytes
    etag: str = ""
    next_page: str = ""


class ReplyCache:
    """One file a reply: a line of JSON, then the body. A damaged file counts as absent."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._writable = True

    def load(self, key: str) -> Reply | None:
        try:
            head, _, body = self._path(key).read_bytes().partition(b"\n")
            etag, next_page, digest = map(str, json.loads(head))
        except (OSError, ValueError, TypeError):
            return None
        return Reply(body, etag, next_page) if digest == _digest(body) else None

    def store(self, key: str, reply: Reply) -> None:
        if not (self._writable and reply.etag and reply.etag.isascii()):
            return
        head = json.dumps([reply.etag, reply.next_page, _digest(reply.body)])
        try:
            # Replies may come from private repositories.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_file(self._path(key), head.encode() + b"\n" + reply.body)
        except (OSError, ToolError):
            self._writable = False
            message = "cannot write to this cache folder; going on without it"
            note(str(Diagnostic(message, Location(str(self._folder)), "warning")))

    def _path(self, key: str) -> Path:
        return self._folder / _digest(key.encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
