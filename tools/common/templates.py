"""Jinja2, set up the same way for every tool."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


class Templates:
    """Those in `folders`. A missing value is an error; `*.html.j2` is escaped."""

    def __init__(self, *folders: Path, **filters: Callable[..., Any]):
        import jinja2

        self.environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(folders),
            undefined=jinja2.StrictUndefined,
            autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self.environment.filters.update(filters)

    def render(self, name: str, /, **values: object) -> str:
        """`name` is without its `.j2`."""
        return self.environment.get_template(f"{name}.j2").render(values)
