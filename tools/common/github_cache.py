"""Replies kept on disk with their ETags, so that a repeated request downloads nothing."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from .diagnostics import Diagnostics, Location, ToolError
from .writer import write_file


@dataclass(frozen=True)
class Reply:
    """`link_is_current` is false if `next_page` is only what the cache remembers."""

    body: bytes
    etag: str = ""
    next_page: str = ""
    link_is_current: bool = True


class ReplyCache:
    """One file a reply: a line of JSON, then the body. A damaged file counts as absent."""

    def __init__(self, folder: Path | None):
        users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        self._folder = folder or users / "kernelworks" / "github"
        self._writable = True

    def load(self, key: str) -> Reply | None:
        try:
            head, _, body = self._path(key).read_bytes().partition(b"\n")
            etag, next_page, digest = map(str, json.loads(head))
        except (OSError, ValueError, TypeError):
            return None
        whole = digest == _digest(body)
        return Reply(body, etag, next_page, link_is_current=False) if whole else None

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
            warn("cannot write to this cache folder; going on without it", self._folder)

    def _path(self, key: str) -> Path:
        return self._folder / _digest(key.encode())


def warn(message: str, path: Path | None = None) -> None:
    """At once, since a wait may follow."""
    warnings = Diagnostics()
    warnings.warning(message, Location(str(path)) if path else None)
    warnings.flush()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
