"""Renders the Markdown templates, in which a source's text stays text."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..common.diagnostics import printable
from ..common.templates import Templates


def render(template: str, **values: Any) -> str:
    filters = {"text": _markdown_text, "code": _markdown_code, "address": _markdown_address}
    return Templates(Path(__file__).with_name("templates"), **filters).render(template, **values)


def _markdown_text(value: object) -> str:
    text = printable(" ".join(str("-" if value is None else value).split()))
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"


def _markdown_address(url: str) -> str:
    return quote(url, safe="%/:?=#")
