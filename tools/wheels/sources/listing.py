"""Finds the wheels in any of the JSON shapes in which GitHub and its CLI list releases."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone
from functools import cache
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from ...common.diagnostics import Diagnostic, Diagnostics, Location, ToolError, check_limit
from ...common.text import TextFile, json_documents
from ..model.assets import Asset, Release
from ..model.names import parse_name

MAX_ASSETS = 200_000
MAX_CONTAINERS = 2_000_000

_ADDRESS = re.compile(r"https?://[^/\s]+(?:/.*)?", re.IGNORECASE)
_PLAIN_ADDRESS = re.compile(r"\w+://[\w.:-]+/[\w./%+-]*", re.ASCII)
_DOWNLOAD = re.compile(r"(?P<releases>.+?/releases)/download/(?P<tag>.+)/[^/]+")
_API_ASSET = re.compile(r"/repos/[^/]+/[^/]+/releases/assets/\d+$")
_SHA256 = re.compile(r"sha256:([0-9a-fA-F]{64})")
_NAME_FIELD = re.compile(r'"name"\s*:\s*("(?:[^"\\]|\\.)*")')
_EXPECTED = "expected the output of `gh release view TAG --json assets`, or of GitHub's release API"


class _NoAddressError(ValueError):
    """The list fails a wheel that users could install. Other skipped assets nobody can."""


def read_assets(source: TextFile, diagnostics: Diagnostics) -> list[Asset]:
    """Reads a file of one JSON value, or of several in a row as `gh api --paginate` prints."""
    text, place = source.text, Location(source.name)
    check_limit(text.count("{") + text.count("["), MAX_CONTAINERS, "JSON objects and arrays", place)
    if not text.strip():
        raise ToolError(f"the file is empty; {_EXPECTED}", place)
    values = islice(json_documents(source), MAX_ASSETS + 1)
    return collect_assets(values, source.name, diagnostics, text)


def collect_assets(
    values: Iterable[Any], origin: str, diagnostics: Diagnostics, text: str = ""
) -> list[Asset]:
    """Reports every asset that it leaves out. `text` is the JSON, in which lines are looked up."""
    assets, others = [], []
    lines = cache(lambda: _name_lines(text))
    for entry, release in list(_entries(values, origin, diagnostics)):
        name = entry["name"]
        if not name.lower().endswith(".whl"):
            others.append(name)
            continue
        try:
            assets.append(_asset(entry, release))
        except ValueError as error:
            what = f"'{name}'{f' of {release.tag}' * bool(release.tag)}: {error}"
            place = Location(origin, lines().get(json.dumps(name), 0))
            if isinstance(error, _NoAddressError):
                diagnostics.error(what, place)
            else:
                diagnostics.warning(f"skipped {what}", place)
    if others:
        message = f"skipped as not a wheel: {', '.join(dict.fromkeys(others))}"
        diagnostics.extend([Diagnostic(message, Location(origin), "note")])
    return assets


def _entries(
    values: Iterable[Any], origin: str, diagnostics: Diagnostics
) -> Iterator[tuple[dict[str, Any], Release]]:
    pending = [(value, Release(), "") for value in reversed(list(values))]
    listed = len(pending)
    while pending:
        value, release, path = pending.pop()
        listed += len(value) if isinstance(value, list) else 0
        check_limit(listed, MAX_ASSETS, "releases and assets", Location(origin))
        match value:
            case list():
                items = [(item, release, f"{path}[{n}]") for n, item in enumerate(value)]
                pending += reversed(items)
            case {"releases": list(releases)}:
                pending.append((releases, release, f"{path}.releases"))
            case {"assets": list(assets)}:
                pending.append((assets, _release(value), f"{path}.assets"))
            case {"name": str()} if not {"tag_name", "tagName", "assets"} & value.keys():
                yield value, release
            case {"message": str(message)}:
                problem = f"holds an error reply, not a release: {message}"
                diagnostics.error(problem, Location(origin))
            case _:
                what = "a list of 'assets'" if ".assets" not in path else "an asset with a 'name'"
                problem = f"did not find {what} at {path or 'the top level'}; {_EXPECTED}"
                diagnostics.error(problem, Location(origin))


def _release(fields: dict[str, Any]) -> Release:
    page = _text(fields, "html_url") or (_text(fields, "url") if "tagName" in fields else "")
    return Release(
        tag=_text(fields, "tag_name") or _text(fields, "tagName"),
        page=encoded(page) if _ADDRESS.fullmatch(page) else "",
        draft=fields.get("draft") is True or fields.get("isDraft") is True,
        prerelease=fields.get("prerelease") is True or fields.get("isPrerelease") is True,
        published=_time(fields, "published_at", "publishedAt", "created_at", "createdAt"),
    )


def _asset(fields: dict[str, Any], release: Release) -> Asset:
    wheel = parse_name(fields["name"])
    if (state := _text(fields, "state").lower()) not in ("", "uploaded"):
        raise ValueError(f"its upload is not finished (state '{state}')")
    address = _text(fields, "browser_download_url") or _text(fields, "url")
    if not _ADDRESS.fullmatch(address) or _API_ASSET.search(address):
        raise _NoAddressError("no http(s) download address in 'browser_download_url' or 'url'")
    address = encoded(address)
    if match := _DOWNLOAD.fullmatch(address):
        page = release.page or f"{match['releases']}/tag/{match['tag']}"
        release = replace(release, tag=release.tag or unquote(match["tag"]), page=page)
    if release.draft or re.fullmatch("untagged-[0-9a-f]{20}", release.tag):
        raise ValueError("the release is a draft, whose addresses change when it is published")
    release = release if release.page else replace(release, page=address)
    sha256 = digest[1].lower() if (digest := _SHA256.fullmatch(_text(fields, "digest"))) else None
    size = size if type(size := fields.get("size")) is int and size > 0 else None
    uploaded = _time(fields, "created_at", "createdAt", "updated_at", "updatedAt")
    return Asset(wheel, address, release, wheel.needs, sha256, size, uploaded or release.published)


def _time(fields: dict[str, Any], *keys: str) -> str:
    """The first of these times, in UTC and spelled so that texts sort; empty without any."""
    for key in filter(fields.get, keys):
        text = re.sub(r"\.\d+", "", _text(fields, key)).replace("Z", "+00:00")
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(text)
            time = time.astimezone(timezone.utc) if time.tzinfo else time
            return f"{time.replace(tzinfo=None).isoformat()}Z"
    return ""


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    # JSON can spell half a surrogate pair, which no file can hold.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def encoded(address: str) -> str:
    """Leaves no character that would end a Markdown link, a table cell or an attribute."""
    if _PLAIN_ADDRESS.fullmatch(address):
        return address
    scheme, _, rest = address.partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{quote(host, safe=':[]@%')}{slash}{quote(path, safe='/%+=&?:@!,')}"


def _name_lines(text: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for name in _NAME_FIELD.findall(line):
            lines.setdefault(name, number)
    return lines
