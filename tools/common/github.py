"""A client for GitHub's REST API that never mistakes a failure for "not found"."""

import base64
import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx

from .command import note
from .diagnostics import UnavailableError, UsageError, printable
from .github_cache import Reply, ReplyCache

MAX_BODY_BYTES = 100 << 20
MAX_PAGES = 1000
MAX_REDIRECTS = 5

_JSON = "application/vnd.github+json"
_RAW = "application/vnd.github.raw+json"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Parsed = TypeVar("Parsed")


class GitHubError(UnavailableError):
    """One request failed for good."""


class AccessError(GitHubError):
    """Every other request would fail too: no connection, a bad token, or a spent rate limit."""


class NotFoundError(GitHubError):
    """The server answered 404, which it also does for private repositories."""


@dataclass(frozen=True)
class RepositoryFile:
    content: bytes
    sha: str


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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, path: str, **query: str) -> Any:
        """The JSON at `path`, such as `/repos/OWNER/NAME`, whose parts the caller has quoted."""
        return self._get(self._url(path, query), _JSON, _json)

    def get_all(self, path: str, **query: str) -> Iterator[Any]:
        """The items of every page of a list."""
        url = self._url(path, {"per_page": "100", **query})
        seen: set[httpx.URL] = set()
        while url not in seen and len(seen) < MAX_PAGES:
            seen.add(url)
            items, next_page = self._get(url, _JSON, _page)
            yield from items
            if not next_page:
                return
            url = httpx.URL(next_page)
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
            entry = self._get(url, _JSON, _entry)
        except NotFoundError:
            return None
        if entry.kind != "file":
            raise GitHubError(f"{repository}/{path} at {ref} is a {entry.kind}, not a file")
        if entry.content is not None:
            return RepositoryFile(entry.content, entry.sha)
        if entry.size > MAX_BODY_BYTES:
            raise GitHubError(f"{repository}/{path} at {ref} is past GitHub's limit of 100 MB")
        return RepositoryFile(self._get(url, _RAW, entry.whole_body), entry.sha)

    def _url(self, path: str, query: dict[str, str]) -> httpx.URL:
        return httpx.URL(f"{str(self._api).rstrip('/')}/{path.lstrip('/')}", params=query or None)

    def _get(self, url: httpx.URL, accept: str, parse: Callable[[Reply], Parsed]) -> Parsed:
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
                    return parse(stored)
                if response.status_code == 200:
                    link = response.links.get("next", {}).get("url")
                    next_page = str(response.url.join(link)) if link else ""
                    reply = Reply(body, response.headers.get("etag", ""), next_page)
                    parsed = parse(reply)
                    if self._cache:
                        self._cache.store(key, reply)
                    return parsed
                setback = self._setback(url, response, body, attempt)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                setback = _Setback(f"cannot connect ({error})", backoff, AccessError)
            except httpx.TimeoutException:
                setback = _Setback(f"timed out (--timeout is {self._timeout:g} s)", backoff)
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, RecursionError) as error:
                setback = _Setback(f"broken reply ({error})", backoff)
            problem = self._describe(url, setback.cause)
            attempt += 1
            waited += setback.wait
            if attempt > self._retries:
                raise setback.error(f"{problem}; gave up after {attempt} attempt(s)")
            if waited > self._max_wait:
                raise setback.error(
                    f"{problem}; the next attempt is due in {math.ceil(setback.wait)} s, "
                    f"past --max-wait {self._max_wait:g}"
                )
            note(f"{problem}; trying again in {round(setback.wait, 1):g} s")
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
        status, message = response.status_code, _message(body)
        cause = f"HTTP {status} ({self._redact(message or response.reason_phrase)[:200]})"
        asked = _requested_wait(response)
        if status == 429 or (
            status == 403
            and (asked is not None or _spent(response) or "rate limit" in message.lower())
        ):
            hint = "" if self._token else "; GITHUB_TOKEN raises the limit"
            wait = 60 * 2.0**attempt if asked is None else asked
            return _Setback(f"rate limit reached: {cause}{hint}", wait, AccessError)
        if status >= 500 or status == 408:
            return _Setback(cause, 2.0**attempt / 2 if asked is None else asked)
        if status == 401:
            advice = "the token is wrong or expired" if self._token else "set GITHUB_TOKEN"
            raise AccessError(self._describe(url, f"{cause}; {advice}"))
        if status == 403:
            raise GitHubError(self._describe(url, f"{cause}; no permission to read this"))
        if status == 404:
            advice = "check the name; a private repository needs a token that can read it"
            raise NotFoundError(self._describe(url, f"{cause}; {advice}"))
        raise GitHubError(self._describe(url, cause))

    def _describe(self, url: httpx.URL, cause: str) -> str:
        return printable(self._redact(f"GET {url}: {cause}"))

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text


@dataclass(frozen=True)
class _Entry:
    """What the contents API says of a path. A file over 1 MB comes without its content."""

    kind: str
    sha: str = ""
    size: int = 0
    content: bytes | None = None

    def whole_body(self, reply: Reply) -> bytes:
        if len(reply.body) != self.size:
            raise ValueError(f"got {len(reply.body)} of {self.size} bytes")
        return reply.body


def _json(reply: Reply) -> Any:
    try:
        return json.loads(reply.body)
    except ValueError:
        raise ValueError("it is not JSON, or is cut short") from None


def _page(reply: Reply) -> tuple[list[Any], str]:
    if not isinstance(items := _json(reply), list):
        raise ValueError("expected a list")
    return items, reply.next_page


def _entry(reply: Reply) -> _Entry:
    match _json(reply):
        case list() | {"type": "dir"}:
            return _Entry("directory")
        case {"type": "symlink" | "submodule" as kind}:
            return _Entry(kind)
        case {"sha": str(sha), "size": int(size), "content": ""} if size:
            return _Entry("file", sha, size)
        case {"sha": str(sha), "encoding": "base64", "content": str(content)}:
            return _Entry("file", sha, content=base64.b64decode(content))
    raise ValueError("it does not describe a file")


def _message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, TypeError, KeyError):
        return ""


def _spent(response: httpx.Response) -> bool:
    return bool(response.headers.get("x-ratelimit-remaining") == "0")


def _requested_wait(response: httpx.Response) -> float | None:
    """The seconds that the server asks for. Its own clock is used, since ours may be off."""
    now = _timestamp(response.headers.get("date", "")) or time.time()
    retry_after = response.headers.get("retry-after", "")
    reset = response.headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return float(retry_after[:12])
    if until := _timestamp(retry_after):
        return max(until - now, 0)
    if _spent(response) and reset.isdecimal():
        return max(float(reset[:12]) - now, 0) + 1
    return None


def _timestamp(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except ValueError:
        return None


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
