"""Requests to GitHub: the token, redirects, retries and rate limits.

A general library for retries or caching would not do. GitHub answers a spent rate limit with 403,
and a reply counts, and is cached, only once its body has been found whole.
"""

import contextlib
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx
from absl import logging

from .diagnostics import UsageError, printable
from .github_cache import Reply, ReplyCache, warn
from .github_flags import GitHubSettings
from .github_results import AccessError, GitHubError, NotFoundError

MAX_BODY_BYTES = 100 << 20
MAX_REDIRECTS = 5

_JSON = "application/vnd.github+json"
_HEADERS = {"User-Agent": "kernelworks", "X-GitHub-Api-Version": "2022-11-28"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Parsed = TypeVar("Parsed")


class TooSlowError(GitHubError):
    """The server could not put the reply together in time."""


class UnprocessableError(GitHubError):
    """The server answered 422."""


class Session:
    """Sends one request at a time."""

    def __init__(self, settings: GitHubSettings):
        self._settings, self._api = settings, _parse_api_url(settings.api_url)
        self._token = (settings.token or os.environ.get("GITHUB_TOKEN", "")).strip()
        if not all("!" <= character <= "~" for character in self._token):
            raise UsageError("the token holds a space or a character that no token has")
        local = self._api.scheme == "http" and self._api.host in _LOOPBACK
        if self._token and self._api.scheme == "http" and not local:
            raise UsageError("a token is not sent unencrypted; use an https --api-url, or no token")
        self._cache = ReplyCache(settings.cache_dir)
        # A proxy named in the environment cannot reach this machine's loopback.
        self.http = httpx.Client(headers=_HEADERS, timeout=settings.timeout, trust_env=not local)

    def url(self, path: str, **query: str) -> httpx.URL:
        return httpx.URL(f"{str(self._api).rstrip('/')}{path}", params=query or None)

    def get(
        self,
        url: httpx.URL,
        parse: Callable[[Reply], Parsed],
        accept: str = _JSON,
        can_shrink: bool = False,
    ) -> Parsed:
        """Only a reply that `parse` accepts is cached; after a ValueError it is asked for again."""
        key = f"{accept} {url}"
        cached, attempt, waited = self._cache.load(key), 0, 0.0
        while True:
            wait, error = 2.0**attempt / 2, GitHubError
            try:
                headers = {"Accept": accept, **({"If-None-Match": cached.etag} if cached else {})}
                response, body = self._exchange(url, headers)
                link = response.links.get("next", {}).get("url")
                following = str(response.url.join(link)) if link else ""
                if response.status_code == 304 and cached:
                    stored, cached = cached, None
                    # The ETag covers the body alone, so the links may have changed.
                    if "link" in response.headers:
                        stored = replace(stored, next_page=following, link_is_current=True)
                    return parse(stored)
                if response.status_code == 200:
                    reply = Reply(body, response.headers.get("etag", ""), following)
                    parsed = parse(reply)
                    self._cache.store(key, reply)
                    return parsed
                cause, wait, error = self._setback(url, response, body, attempt)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as failure:
                cause, error = f"cannot connect ({failure})", AccessError
            except httpx.TimeoutException:
                cause = f"timed out (--timeout is {self._settings.timeout:g} s)"
                error = TooSlowError
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, RecursionError) as failure:
                cause = f"broken reply ({failure})"
            problem, attempt, waited = self._describe(url, cause), attempt + 1, waited + wait
            if can_shrink and error is TooSlowError:
                raise error(problem)
            if attempt > self._settings.retries:
                raise error(f"{problem}; gave up after {attempt} attempt(s)")
            if waited > (most := self._settings.max_wait):
                due = f"the next attempt is due in {math.ceil(wait)} s"
                raise error(f"{problem}; {due}, past --max-wait {most:g}")
            warn(f"{problem}; trying again in {round(wait, 1):g} s")
            time.sleep(wait)

    def _exchange(self, url: httpx.URL, headers: dict[str, str]) -> tuple[httpx.Response, bytes]:
        """Follows redirects itself, so that the token goes to the API's own origin and no other."""
        target, api = url, self._api
        for _ in range(MAX_REDIRECTS + 1):
            if api.scheme == "https" and target.scheme != "https":
                raise GitHubError(self._describe(url, "it leads to an unencrypted address"))
            is_trusted = self._token and (target.scheme, target.netloc) == (api.scheme, api.netloc)
            token = {"Authorization": f"Bearer {self._token}"} if is_trusted else {}
            logging.info("GET %s%s", target.host, printable(target.path))
            with self.http.stream("GET", target, headers=headers | token) as response:
                if not response.has_redirect_location:
                    return response, self._body(url, response)
                target = target.join(response.headers["location"])
        raise GitHubError(self._describe(url, f"more than {MAX_REDIRECTS} redirects"))

    def _body(self, url: httpx.URL, response: httpx.Response) -> bytes:
        # httpx times each read alone, so a trickle of bytes would never end.
        deadline = time.monotonic() + 10 * self._settings.timeout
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
    ) -> tuple[str, float, type[GitHubError]]:
        """Its cause, the wait, and the error if it lasts. Raises if no attempt would do better."""
        status, message = response.status_code, response.reason_phrase
        with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
            message = str(json.loads(body)["message"])
        cause = f"HTTP {status} ({self._redact(message)[:200]})"
        is_spent = response.headers.get("x-ratelimit-remaining") == "0"
        asked = _requested_wait(response.headers, is_spent)
        is_limit = asked is not None or is_spent or "rate limit" in message.lower()
        if status == 429 or (status == 403 and is_limit):
            hint = "" if self._token else "; GITHUB_TOKEN raises the limit"
            wait = 60 * 2.0**attempt if asked is None else asked
            return f"rate limit reached: {cause}{hint}", wait, AccessError
        if status >= 500 or status == 408:
            error = TooSlowError if status in (502, 504) and asked is None else GitHubError
            return cause, 2.0**attempt / 2 if asked is None else asked, error
        token = "the token is wrong or expired" if self._token else "set GITHUB_TOKEN"
        error, advice = {
            401: (AccessError, token),
            403: (GitHubError, "no permission to read this"),
            404: (
                NotFoundError,
                "check the name; a private repository needs a token that reads it",
            ),
            422: (UnprocessableError, ""),
        }.get(status, (GitHubError, ""))
        raise error(self._describe(url, f"{cause}; {advice}" if advice else cause))

    def _describe(self, url: httpx.URL, cause: str) -> str:
        return printable(self._redact(f"GET {url}: {cause}"))

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text


def _requested_wait(headers: httpx.Headers, limit_is_spent: bool) -> float | None:
    """The seconds that the server asks for. Its own clock is used, since ours may be off."""
    now = _timestamp(headers.get("date", "")) or time.time()
    retry_after = headers.get("retry-after", "")
    reset = headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return float(retry_after[:12])
    if until := _timestamp(retry_after):
        return max(until - now, 0)
    if limit_is_spent and reset.isdecimal():
        return max(float(reset[:12]) - now, 0) + 1
    return None


def _timestamp(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except (ValueError, OverflowError):
        return None


def _parse_api_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise UsageError("--api-url must look like https://HOST[/PATH], with no user name or query")
    return url
