"""A client for GitHub's REST API that never mistakes a failure for "not found"."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from absl import logging

from . import github_replies as replies
from .diagnostics import Diagnostics, UsageError, printable
from .github_cache import Reply, ReplyCache
from .github_results import AccessError, GitHubError, NotFoundError, RepositoryFile

MAX_BODY_BYTES = 100 << 20
MAX_PAGES = 1000
MAX_REDIRECTS = 5
# Each divides the one before, so that a smaller page can start where a larger one ended.
PAGE_SIZES = (100, 50, 10, 5, 1)

_JSON = "application/vnd.github+json"
_RAW = "application/vnd.github.raw+json"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Parsed = TypeVar("Parsed")


class _TooSlowError(GitHubError):
    """The server could not put the reply together in time."""


class _UnprocessableError(GitHubError):
    """The server answered 422."""


@dataclass(frozen=True)
class _Setback:
    """A failure that another attempt may not meet."""

    cause: str
    wait: float
    error: type[GitHubError] = GitHubError


class GitHub:
    """Sends one request at a time. `max_wait` bounds the seconds slept for each of them."""

    def __init__(
        self,
        api_url: str,
        token: str | None = None,
        *,
        cache: ReplyCache | None = None,
        timeout: float = 30,
        retries: int = 3,
        max_wait: float = 300,
        sleep: Callable[[float], None] | None = None,
    ):
        self._api = _parse_api_url(api_url)
        self._token = (token or "").strip()
        if not all("!" <= character <= "~" for character in self._token):
            raise UsageError("the token holds a space or a character that no token has")
        local = self._api.scheme == "http" and self._api.host in _LOOPBACK
        if self._token and self._api.scheme == "http" and not local:
            raise UsageError("a token is not sent unencrypted; use an https --api-url, or no token")
        self._cache = cache
        self._timeout, self._retries, self._max_wait = timeout, retries, max_wait
        self._sleep = sleep or time.sleep
        # A proxy named in the environment cannot reach this machine's loopback.
        self._http = httpx.Client(timeout=timeout, trust_env=not local)

    def __enter__(self) -> "GitHub":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, path: str, **query: str) -> Any:
        """The JSON at `path`, such as `/repos/OWNER/NAME`, whose parts the caller has quoted."""
        return self._get(self._url(path, query), _JSON, replies.read_json)

    def get_all(self, path: str, **query: str) -> Iterator[Any]:
        """The items of every page of a list."""
        size, *smaller = PAGE_SIZES
        received = 0

        def next_by_number() -> httpx.URL:
            page = {"page": str(received // size + 1)} if received else {}
            return self._url(path, {**query, "per_page": str(size), **page})

        url = next_by_number()
        seen: set[httpx.URL] = set()
        while url not in seen and len(seen) < MAX_PAGES:
            seen.add(url)
            try:
                can_shrink = bool(smaller) and received % size == 0
                items, reply = self._get(url, _JSON, replies.read_page, can_shrink)
            except _TooSlowError as error:
                if not can_shrink:
                    raise
                size = smaller.pop(0)
                _warn(f"{error.diagnostics[0].message}; trying pages of {size}")
                url = next_by_number()
                continue
            except _UnprocessableError:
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

    def releases(self, repository: str) -> Iterator[Any]:
        """Every release of `OWNER/NAME`, with its assets."""
        return self.get_all(f"/repos/{quote(repository)}/releases")

    def release(self, repository: str, tag: str) -> Any:
        return self.get(f"/repos/{quote(repository)}/releases/tags/{quote(tag, safe='')}")

    def has_ref(self, repository: str, ref: str) -> bool:
        try:
            self.get(f"/repos/{quote(repository)}/contents", ref=ref)
        except NotFoundError:
            return False
        return True

    def file(self, repository: str, path: str, ref: str) -> RepositoryFile | None:
        """A file and its blob SHA; None if the repository, the ref or the path does not exist."""
        url = self._url(f"/repos/{quote(repository)}/contents/{quote(path)}", {"ref": ref})
        try:
            entry = self._get(url, _JSON, replies.read_entry)
        except NotFoundError:
            return None
        if entry.kind != "file":
            raise GitHubError(f"{repository}/{path} at {ref} is a {entry.kind}, not a file")
        if entry.content is not None:
            return RepositoryFile(entry.content, entry.sha)
        if entry.size > MAX_BODY_BYTES:
            raise GitHubError(f"{repository}/{path} at {ref} is past GitHub's limit of 100 MB")
        return RepositoryFile(self._get(url, _RAW, entry.whole_body), entry.sha)

    def folder(self, repository: str, path: str, ref: str) -> dict[str, bool]:
        """What a folder holds, and whether each is a folder; empty if it is absent."""
        url = self._url(f"/repos/{quote(repository)}/contents/{quote(path)}", {"ref": ref})
        try:
            return self._get(url, _JSON, replies.read_folder)
        except NotFoundError:
            return {}

    def commit_time(self, repository: str, ref: str) -> str | None:
        return self._last_commit(repository, sha=ref)[1]

    def commit_before(self, repository: str, branch: str, time: str) -> str | None:
        """The newest commit of a branch at a time that `commit_time` gave."""
        return self._last_commit(repository, sha=branch, until=time)[0]

    def _last_commit(self, repository: str, **query: str) -> tuple[str, str] | tuple[None, None]:
        url = self._url(f"/repos/{quote(repository)}/commits", {**query, "per_page": "1"})
        try:
            return self._get(url, _JSON, replies.read_commit)
        except NotFoundError:
            return None, None

    def _url(self, path: str, query: dict[str, str]) -> httpx.URL:
        return httpx.URL(f"{str(self._api).rstrip('/')}/{path.lstrip('/')}", params=query or None)

    def _get(
        self,
        url: httpx.URL,
        accept: str,
        parse: Callable[[Reply], Parsed],
        can_shrink: bool = False,
    ) -> Parsed:
        """Only a reply that `parse` accepts is cached; one that it refuses is asked for again."""
        key = f"{accept} {url}"
        cached = self._cache.load(key) if self._cache else None
        attempt, waited = 0, 0.0
        while True:
            backoff = 2.0**attempt / 2
            try:
                response, body = self._exchange(url, accept, cached)
                if response.status_code == 304 and cached:
                    stored, cached = cached, None
                    # The ETag covers the body alone, so the links may have changed.
                    if "link" in response.headers:
                        following = replies.next_page(response)
                        stored = replace(stored, next_page=following, link_is_current=True)
                    return parse(stored)
                if response.status_code == 200:
                    etag = response.headers.get("etag", "")
                    reply = Reply(body, etag, replies.next_page(response))
                    parsed = parse(reply)
                    if self._cache:
                        self._cache.store(key, reply)
                    return parsed
                setback = self._setback(url, response, body, attempt)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                setback = _Setback(f"cannot connect ({error})", backoff, AccessError)
            except httpx.TimeoutException:
                cause = f"timed out (--timeout is {self._timeout:g} s)"
                setback = _Setback(cause, backoff, _TooSlowError)
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, RecursionError) as error:
                setback = _Setback(f"broken reply ({error})", backoff)
            problem = self._describe(url, setback.cause)
            if can_shrink and setback.error is _TooSlowError:
                raise _TooSlowError(problem)
            attempt += 1
            waited += setback.wait
            if attempt > self._retries:
                raise setback.error(f"{problem}; gave up after {attempt} attempt(s)")
            if waited > self._max_wait:
                raise setback.error(
                    f"{problem}; the next attempt is due in {math.ceil(setback.wait)} s, "
                    f"past --max-wait {self._max_wait:g}"
                )
            _warn(f"{problem}; trying again in {round(setback.wait, 1):g} s")
            self._sleep(setback.wait)

    def _exchange(
        self, url: httpx.URL, accept: str, cached: Reply | None
    ) -> tuple[httpx.Response, bytes]:
        """Follows redirects itself, so that the token goes to the API's own origin and no other."""
        target = url
        for _ in range(MAX_REDIRECTS + 1):
            if self._api.scheme == "https" and target.scheme != "https":
                raise GitHubError(
                    self._describe(url, "the server points to an unencrypted address")
                )
            headers = {
                "Accept": accept,
                "User-Agent": "kernelworks",
                "X-GitHub-Api-Version": "2022-11-28",
            }
            if self._token and _origin(target) == _origin(self._api):
                headers["Authorization"] = f"Bearer {self._token}"
            if cached:
                headers["If-None-Match"] = cached.etag
            logging.info("GET %s%s", target.host, printable(target.path))
            with self._http.stream("GET", target, headers=headers) as response:
                if not response.has_redirect_location:
                    return response, self._body(url, response)
                target = target.join(response.headers["location"])
        raise GitHubError(self._describe(url, f"more than {MAX_REDIRECTS} redirects"))

    def _body(self, url: httpx.URL, response: httpx.Response) -> bytes:
        # httpx times each read alone, so a trickle of bytes would never end.
        deadline = time.monotonic() + 10 * self._timeout
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise GitHubError(self._describe(url, "the reply is past the limit of 100 MiB"))
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the reply trickles")
        return bytes(body)

    def _setback(
        self, url: httpx.URL, response: httpx.Response, body: bytes, attempt: int
    ) -> _Setback:
        """Raises instead, if another attempt would get the same answer."""
        status, message = response.status_code, replies.error_message(body)
        cause = f"HTTP {status} ({self._redact(message or response.reason_phrase)[:200]})"
        asked = replies.requested_wait(response)
        if status == 429 or (
            status == 403
            and (
                asked is not None
                or replies.limit_is_spent(response)
                or "rate limit" in message.lower()
            )
        ):
            hint = "" if self._token else "; GITHUB_TOKEN raises the limit"
            wait = 60 * 2.0**attempt if asked is None else asked
            return _Setback(f"rate limit reached: {cause}{hint}", wait, AccessError)
        if status >= 500 or status == 408:
            error = _TooSlowError if status in (502, 504) and asked is None else GitHubError
            return _Setback(cause, 2.0**attempt / 2 if asked is None else asked, error)
        if status == 401:
            advice = "the token is wrong or expired" if self._token else "set GITHUB_TOKEN"
            raise AccessError(self._describe(url, f"{cause}; {advice}"))
        if status == 403:
            raise GitHubError(self._describe(url, f"{cause}; no permission to read this"))
        if status == 404:
            advice = "check the name; a private repository needs a token that can read it"
            raise NotFoundError(self._describe(url, f"{cause}; {advice}"))
        raise (_UnprocessableError if status == 422 else GitHubError)(self._describe(url, cause))

    def _describe(self, url: httpx.URL, cause: str) -> str:
        return printable(self._redact(f"GET {url}: {cause}"))

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text


def _warn(message: str) -> None:
    warnings = Diagnostics()
    warnings.warning(message)
    warnings.flush()


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _parse_api_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise UsageError("--api-url must look like https://HOST[/PATH], with no user name or query")
    return url
