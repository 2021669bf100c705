"""Edits a Markdown file in place, taking turns with other runs."""

from collections.abc import Callable
from pathlib import Path

from ...common.diagnostics import Location, ToolError
from ...common.locks import locked
from ...common.text import TextFile, read_text
from ...common.writer import write_back

MAX_README_BYTES = 32 << 20


def edit_file(name: str, edit: Callable[[TextFile], str], check: bool) -> str:
    """Returns a line that says what happened. With `check`, a change is an error."""
    with locked(Path(name).parent):
        source = read_text(name, MAX_README_BYTES)
        if (edited := edit(source)) == source.raw:
            return f"{source.name} is up to date\n"
        if check:
            raise ToolError("out of date; run again without --check", Location(source.name))
        write_back(source, edited)
    return f"updated {source.name}\n"
