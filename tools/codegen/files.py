"""Reads the inputs of any codegen command."""

from collections.abc import Callable
from typing import TypeVar

from ..common.diagnostics import Diagnostics, ToolError
from ..common.text import TextFile, read_text

MAX_INPUT_BYTES = 64 << 20

Content = TypeVar("Content")


def load(
    path: str | None, read: Callable[[TextFile, Diagnostics], Content], diagnostics: Diagnostics
) -> Content | None:
    """Reads a file, if there is one. An unreadable file does not hide the others' errors."""
    if path is None:
        return None
    try:
        return read(read_text(path, MAX_INPUT_BYTES), diagnostics)
    except ToolError as error:
        diagnostics.extend(error.diagnostics)
        return None
