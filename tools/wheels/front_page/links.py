"""The links in a table's cells: learning how a page writes them, and adding one like them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeVar
from urllib.parse import unquote

from ..markdown.columns import ABSENT
from ..markdown.document import Document, escape
from ..model.assets import Asset
from .order import count_steps, inserted, number_order

Value = TypeVar("Value")

_SAMPLE = 24
_LINK = re.compile(r"\[((?:[^\[\]\\]|\\.){0,400})\]\(([^\s()<>\\]+)\)")
_SEPARATOR = re.compile(r"\s*(?:[,;/·]|<br\s*/?>)?\s*")
_CODE_OR_LINK = re.compile(rf"`[^`]*`|\\.|{_LINK.pattern}")
_TAG = re.compile(r"/releases/(?:tag/(?P<page>.+)|download/(?P<file>.+)/[^/]+)$")
# No text holds a NUL, so these cannot be mistaken for a user's own.
_NUMBER, _RELEASE, _FILE = "\0n", "\0t", "\0f"


@dataclass(frozen=True)
class LinkStyle:
    """`text` has places for a link's number, its release and its file."""

    text: str = f"Release{_NUMBER}"
    to_file: bool = False
    plain_plus: bool = False
    separator: str = ", "
    oldest_first: bool = False


def learn_style(cells: Sequence[str], otherwise: LinkStyle) -> LinkStyle:
    """What most of the links do, in an even sample of the cells."""
    texts, to_files, plusses, separators, steps = [], [], [], [], 0
    for cell in cells[:: len(cells) // _SAMPLE + 1]:
        links = [m for m in _LINK.finditer(cell) if _tag(m[2]) or _is_file(m[2])]
        for number, link in enumerate(links, 1):
            to_files.append(_is_file(link[2]))
            plusses += ["+" in link[2]] * ("+" in unquote(link[2]))
            if text := _template(link[1], link[2], number):
                texts.append(text)
        if len(links) > 1 and _SEPARATOR.fullmatch(gap := cell[links[0].end() : links[1].start()]):
            separators.append(gap)
        steps += count_steps(([_tag(link[2])] for link in links), ["tag"])["tag"]
    to_file = _commonest(to_files, otherwise.to_file)
    usual = otherwise.text if to_file == otherwise.to_file else f"Download{_NUMBER}"
    return LinkStyle(
        _commonest(texts, usual),
        to_file,
        _commonest(plusses, otherwise.plain_plus),
        _commonest(separators, otherwise.separator),
        steps > 0 if steps else otherwise.oldest_first,
    )


def destinations(cell: str, document: Document) -> set[str]:
    found = [link[1] for link in _only_links(cell) or ()] or document.links(cell)
    return set(map(unquote, found))


def is_linked(asset: Asset, linked: set[str], style: LinkStyle) -> bool:
    """Where links lead to releases, one to any file of the release will do."""
    page = unquote(asset.release.page)
    if page in linked or unquote(asset.address) in linked:
        return True
    files = page.replace("/releases/tag/", "/releases/download/") + "/"
    return not style.to_file and any(link.startswith(files) for link in linked)


def with_links(cell: str, assets: Sequence[Asset], style: LinkStyle) -> str:
    """The cell with a link to each asset, and with its numbered links numbered anew."""

    def order(link: tuple[str, str]) -> tuple[object, ...]:
        return number_order(_tag(link[1]), style.oldest_first), link[1]

    new = {link[1]: link for link in (_new_link(asset, style) for asset in assets)}.values()
    if (old := _only_links(cell)) is None:
        links, remark = sorted(new, key=order), [cell]
    else:
        links, remark = inserted(list({unquote(a[1]): a for a in old}.values()), new, order), []
    cell = style.separator.join([*(f"[{text}]({url})" for text, url in links), *remark])
    if _NUMBER not in style.text:
        return cell
    numbered = re.compile(re.escape(style.text.partition(_NUMBER)[0]) + f"({_NUMBER}|\\d*)")
    numbers = count(1)

    def renumber(link: re.Match[str]) -> str:
        text = link[1] or ""
        if _NUMBER in text:
            text = text.replace(_NUMBER, str(next(numbers)))
        elif (at := numbered.match(text)) and (at[1] or (text and at.end() == len(text))):
            text = f"{text[: at.start(1)]}{next(numbers)}{text[at.end() :]}"
        else:
            return link[0]
        return f"[{text}]({link[2]})"

    return _CODE_OR_LINK.sub(renumber, cell).replace(_NUMBER, "")


def _only_links(cell: str) -> list[tuple[str, str]] | None:
    """The text and address of each link; None if the cell holds anything else."""
    parts = _LINK.split("" if cell == ABSENT else cell)
    if parts[0] or parts[-1] or not all(map(_SEPARATOR.fullmatch, parts[::3])):
        return None
    return list(zip(parts[1::3], parts[2::3], strict=True))


def _new_link(asset: Asset, style: LinkStyle) -> tuple[str, str]:
    url = asset.address if style.to_file else asset.release.page
    text = style.text.replace(_RELEASE, escape(asset.release.tag.replace("\0", "")))
    text = text.replace(_FILE, escape(asset.wheel.name))
    return text, url.replace("%2B", "+") if style.plain_plus else url


def _template(text: str, url: str, number: int) -> str | None:
    """None if the text has digits that are not its number, its release or its file."""
    name = unquote(url).rpartition("/")[2] if _is_file(url) else ""
    for value, place in ((name, _FILE), (_tag(url), _RELEASE)):
        if value:
            text = text.replace(escape(value), place).replace(value, place)
    if re.fullmatch(r"Release\d*", text):
        return LinkStyle.text
    text = re.sub(rf"(?<![\d.]){number}(?![\d.])", _NUMBER, text, count=1)
    return None if re.search(r"\d", text) else text


def _tag(url: str) -> str:
    match = _TAG.search(url.partition("#")[0])
    return unquote(match["page"] or match["file"]) if match else ""


def _is_file(url: str) -> bool:
    return re.split("[?#]", url)[0].endswith(".whl")


def _commonest(values: Sequence[Value], otherwise: Value) -> Value:
    return Counter(values).most_common(1)[0][0] if values else otherwise
