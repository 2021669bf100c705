"""A client for GitHub's REST API that never mistakes a failure for "not found"."""

import base64
import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import httpx

from .github_cache import Reply, warn
from .github_requests import MAX_BODY_BYTES, Parsed, Session, TooSlowError, UnprocessableError
from .github_results import GitHubError, NotFoundError

MAX_PAGES = 1000
# Each divides the one before, so that a smaller page can start where a larger one ended.
PAGE_SIZES = (100, 50, 10, 5, 1)

_RAW = "application/vnd.github.raw+json"


class GitHub(Session):
    def release(self, repository: str, tag: str) -> Any:
        path = f"/repos/{quote(repository)}/releases/tags/{quote(tag, safe='')}"
        return self.get(self.url(path), _json)

    def releases(self, repository: str) -> Iterator[Any]:
        """Every release of `OWNER/NAME`, with its assets."""
        path = f"/repos/{quote(repository)}/releases"
        size, *smaller = PAGE_SIZES
        received = 0

        def next_by_number() -> httpx.URL:
            page = {"page": str(received // size + 1)} if received else {}
            return self.url(path, per_page=str(size), **page)

        url = next_by_number()
        seen: set[httpx.URL] = set()
        while url not in seen and len(seen) < MAX_PAGES:
            seen.add(url)
            try:
                can_shrink = bool(smaller) and received % size == 0
                items, reply = self.get(url, _page, can_shrink=can_shrink)
            except TooSlowError as error:
                if not can_shrink:
                    raise
                size = smaller.pop(0)
                warn(f"{error.diagnostics[0].message}; trying pages of {size}")
                url = next_by_number()
                continue
            except UnprocessableError:
                if not received:
                    raise
                problem = f"GitHub lists only the first {received:,} of {path}"
                raise GitHubError(f"{problem}; name what is wanted, or give it in files") from None
            yield from items
            received += len(items)
            if reply.next_page:
                url = httpx.URL(reply.next_page)
            elif len(items) == size and not reply.link_is_current:
                # A full last page keeps its ETag when the list grows behind it.
                url = next_by_number()
            else:
                return
        raise GitHubError(f"GET {path}: the pages loop, or pass the limit of {MAX_PAGES}")

    def has_ref(self, repository: str, ref: str) -> bool:
        return self._find(f"{repository}/contents", _json, ref=ref) is not None

    def file(self, repository: str, path: str, ref: str) -> bytes | None:
        """A file's content; None if the repository, the ref or the path does not exist."""
        name, address = f"{repository}/{path} at {ref}", f"{repository}/contents/{path}"

        def parse(reply: Reply) -> bytes:
            match _json(reply):
                case list() | {"type": "dir"}:
                    raise GitHubError(f"{name} is a directory, not a file")
                case {"type": "symlink" | "submodule" as kind}:
                    raise GitHubError(f"{name} is a {kind}, not a file")
                case {"size": int(size)} if size > MAX_BODY_BYTES:
                    raise GitHubError(f"{name} is past GitHub's limit of 100 MB")
                # A file over 1 MB comes without its content.
                case {"size": int(size), "content": ""} if size:
                    url = self.url(f"/repos/{quote(address)}", ref=ref)
                    return self.get(url, lambda raw: _whole(raw.body, size), _RAW)
                case {"encoding": "base64", "content": str(content)} as fields:
                    data = base64.b64decode(content)
                    return _whole(data, fields.get("size", len(data)))
            raise ValueError("it does not describe a file")

        return self._find(address, parse, ref=ref)

    def folder(self, repository: str, path: str, ref: str) -> dict[str, bool]:
        """What a folder holds, and whether each is a folder; empty if it is absent."""
        entries, found = self._find(f"{repository}/contents/{path}", _json, ref=ref), {}
        for entry in entries if isinstance(entries, list) else ():
            match entry:
                case {"name": str(name), "type": "file" | "dir" as kind}:
                    found[name] = kind == "dir"
        return found

    def commit(self, repository: str, ref: str, until: str = "") -> tuple[str, str] | None:
        """The SHA and the time of a ref's newest commit, up to a time that this gave before."""
        query = {"sha": ref, **({"until": until} if until else {}), "per_page": "1"}
        return self._find(f"{repository}/commits", _first_commit, **query)

    def _find(self, path: str, parse: Callable[[Reply], Parsed], **query: str) -> Parsed | None:
        with contextlib.suppress(NotFoundError):
            return self.get(self.url(f"/repos/{quote(path)}", **query), parse)
        return None


def _json(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except ValueError:
        raise ValueError("it is not JSON, or is cut short") from None


def _page(reply: Reply) -> tuple[list[Any], Reply]:
    if not isinstance(items := _json(reply), list):
        raise ValueError("expected a list")
    return items, reply


def _first_commit(reply: Reply) -> tuple[str, str] | None:
    match _json(reply):
        case []:
            return None
        case [{"sha": str(sha), "commit": {"committer": {"date": str(time)}}}, *_]:
            return sha, time
    raise ValueError("it does not list commits")


def _whole(content: bytes, size: object) -> bytes:
    if len(content) != size:
        raise ValueError(f"got {len(content)} of {size} bytes")
    return content
