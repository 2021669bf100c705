"""Finds the wheels in any of the JSON shapes in which GitHub and its CLI list releases."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, unquote

from ..common.diagnostics import Diagnostic, Diagnostics, Location, ToolError
from ..common.text import TextFile
from .names import Wheel, parse_name
from .versions import numbers

_ADDRESS = re.compile(r"https?://[^/\s]+(?:/.*)?", re.IGNORECASE)
_DOWNLOAD = re.compile(r"(?P<releases>.+?/releases)/download/(?P<tag>.+)/[^/]+")
_API_ASSET = re.compile(r"/repos/[^/]+/[^/]+/releases/assets/\d+$")
_SHA256 = re.compile(r"sha256:([0-9a-fA-F]{64})")
_SPACE = re.compile(r"\s*")
_NAME_FIELD = re.compile(r'"name"\s*:\s*("(?:[^"\\]|\\.)*")')
_EXPECTED = "expected the output of `gh release view TAG --json assets`, or of GitHub's release API"


@dataclass(frozen=True, slots=True)
class Release:
    tag: str = ""
    page: str = ""
    draft: bool = False


@dataclass(frozen=True, slots=True)
class Asset:
    wheel: Wheel
    address: str
    release: Release
    sha256: str | None = None

    @property
    def recency(self) -> tuple[tuple[int, ...], str]:
        return numbers(self.release.tag), self.address


def read_assets(source: TextFile, diagnostics: Diagnostics) -> list[Asset]:
    """Reads a file of one JSON value, or of several in a row as `gh api --paginate` prints."""
    text = source.text
    values = []
    position = _skip_space(text, 0)
    try:
        while position < len(text):
            value, position = json.JSONDecoder().raw_decode(text, position)
            values.append(value)
            position = _skip_space(text, position)
    except json.JSONDecodeError as error:
        place = Location(source.name, error.lineno, error.colno)
        raise ToolError(f"invalid JSON: {error.msg.removesuffix(' at')}", place) from None
    except (RecursionError, ValueError):
        problem = "invalid JSON: nested too deeply, or holds an enormous number"
        raise ToolError(problem, Location(source.name)) from None
    if not values:
        raise ToolError(f"the file is empty; {_EXPECTED}", Location(source.name))
    return collect_assets(values, source.name, diagnostics, text)


def collect_assets(
    values: Iterable[Any], origin: str, diagnostics: Diagnostics, text: str = ""
) -> list[Asset]:
    """Reports every asset that it leaves out. `text` is the JSON, in which lines are looked up."""
    assets, skipped, others = [], [], []
    for entry, release in _entries(values, origin, diagnostics):
        name = entry["name"]
        if not name.lower().endswith(".whl"):
            others.append(name)
            continue
        try:
            assets.append(_asset(entry, release))
        except ValueError as error:
            of_release = f" of {release.tag}" if release.tag else ""
            skipped.append((name, f"skipped '{name}'{of_release}: {error}"))
    lines = _name_lines(text) if skipped else {}
    for name, message in skipped:
        diagnostics.warning(message, Location(origin, lines.get(json.dumps(name), 0)))
    if others:
        message = f"skipped as not a wheel: {', '.join(dict.fromkeys(others))}"
        diagnostics.extend([Diagnostic(message, Location(origin), "note")])
    return assets


def newest_copies(assets: Iterable[Asset]) -> list[Asset]:
    """One asset for each file name, from the newest release that has it, in name order."""
    ordered = sorted(
        assets, key=lambda asset: (asset.wheel.name, asset.recency, asset.sha256 or "")
    )
    return list({asset.wheel.name: asset for asset in ordered}.values())


def pinned(address: str, sha256: str | None) -> str:
    """The address with the hash that installers verify."""
    return f"{address}#sha256={sha256}" if sha256 else address


def _entries(
    values: Iterable[Any], origin: str, diagnostics: Diagnostics
) -> Iterator[tuple[dict[str, Any], Release]]:
    pending = [(value, Release(), "") for value in reversed(list(values))]
    while pending:
        value, release, path = pending.pop()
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
        page=_encode(page) if _ADDRESS.fullmatch(page) else "",
        draft=fields.get("draft") is True or fields.get("isDraft") is True,
    )


def _asset(fields: dict[str, Any], release: Release) -> Asset:
    wheel = parse_name(fields["name"])
    if (state := _text(fields, "state").lower()) not in ("", "uploaded"):
        raise ValueError(f"its upload is not finished (state '{state}')")
    address = _text(fields, "browser_download_url") or _text(fields, "url")
    if not _ADDRESS.fullmatch(address) or _API_ASSET.search(address):
        raise ValueError("no http(s) download address in 'browser_download_url' or 'url'")
    address = _encode(address)
    if match := _DOWNLOAD.fullmatch(address):
        release = replace(
            release,
            tag=release.tag or unquote(match["tag"]),
            page=release.page or f"{match['releases']}/tag/{match['tag']}",
        )
    if release.draft or re.fullmatch("untagged-[0-9a-f]{20}", release.tag):
        raise ValueError("the release is a draft, whose addresses change when it is published")
    digest = _SHA256.fullmatch(_text(fields, "digest"))
    release = release if release.page else replace(release, page=address)
    return Asset(wheel, address, release, digest[1].lower() if digest else None)


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    # JSON can spell half a surrogate pair, which no file can hold.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _encode(address: str) -> str:
    """Leaves no character that would end a Markdown link, a table cell or an attribute."""
    scheme, _, rest = address.partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{quote(host, safe=':[]@%')}{slash}{quote(path, safe='/%+=&?:@!,')}"


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _name_lines(text: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for name in _NAME_FIELD.findall(line):
            lines.setdefault(name, number)
    return lines
