"""What the body and the headers of GitHub's replies say. A broken reply raises ValueError."""

import base64
import json
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from .github_cache import Reply


@dataclass(frozen=True)
class Entry:
    """What the contents API says of a path. A file over 1 MB comes without its content."""

    kind: str
    sha: str = ""
    size: int = 0
    content: bytes | None = None

    def whole_body(self, reply: Reply) -> bytes:
        return _whole(reply.body, self.size)


def read_json(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except ValueError:
        raise ValueError("it is not JSON, or is cut short") from None


def read_page(reply: Reply) -> tuple[list[Any], Reply]:
    if not isinstance(items := read_json(reply), list):
        raise ValueError("expected a list")
    return items, reply


def read_entry(reply: Reply) -> Entry:
    match read_json(reply):
        case list() | {"type": "dir"}:
            return Entry("directory")
        case {"type": "symlink" | "submodule" as kind}:
            return Entry(kind)
        case {"sha": str(sha), "size": int(size), "content": ""} if size:
            return Entry("file", sha, size)
        case {"sha": str(sha), "encoding": "base64", "content": str(content)} as fields:
            data = base64.b64decode(content)
            return Entry("file", sha, content=_whole(data, fields.get("size", len(data))))
    raise ValueError("it does not describe a file")


def read_folder(reply: Reply) -> dict[str, bool]:
    entries, found = read_json(reply), {}
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"name": str(name), "type": "file" | "dir" as kind}:
                found[name] = kind == "dir"
    return found


def read_commit(reply: Reply) -> tuple[str, str] | tuple[None, None]:
    """The SHA and the time of the first commit in a list."""
    match read_json(reply):
        case []:
            return None, None
        case [{"sha": str(sha), "commit": {"committer": {"date": str(time)}}}, *_]:
            return sha, time
    raise ValueError("it does not list commits")


def error_message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return ""


def limit_is_spent(response: httpx.Response) -> bool:
    return bool(response.headers.get("x-ratelimit-remaining") == "0")


def requested_wait(response: httpx.Response) -> float | None:
    """The seconds that the server asks for. Its own clock is used, since ours may be off."""
    now = _timestamp(response.headers.get("date", "")) or time.time()
    retry_after = response.headers.get("retry-after", "")
    reset = response.headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return float(retry_after[:12])
    if until := _timestamp(retry_after):
        return max(until - now, 0)
    if limit_is_spent(response) and reset.isdecimal():
        return max(float(reset[:12]) - now, 0) + 1
    return None


def next_page(response: httpx.Response) -> str:
    link = response.links.get("next", {}).get("url")
    return str(response.url.join(link)) if link else ""


def _whole(content: bytes, size: object) -> bytes:
    if len(content) != size:
        raise ValueError(f"got {len(content)} of {size} bytes")
    return content


def _timestamp(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except (ValueError, OverflowError):
        return None
