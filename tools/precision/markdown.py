"""Renders the Markdown templates, in which a source's text stays text."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..common.diagnostics import printable
from ..common.templates import template_environment


def render(template: str, **values: Any) -> str:
    environment = template_environment(Path(__file__).parent / "templates")
    environment.filters.update(text=_markdown_text, code=_markdown_code, address=_markdown_address)
    return environment.get_template(template).render(values)


def _markdown_text(value: object) -> str:
    text = printable(" ".join(str("-" if value is None else value).split()))
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"


def _markdown_address(url: str) -> str:
    return quote(url, safe="%/:?=#")
