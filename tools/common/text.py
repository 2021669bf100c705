"""Reads users' text files the same way whatever saved them."""

import codecs
import os
import sys
from dataclasses import dataclass

from .diagnostics import Location, ToolError

MAX_INPUT_BYTES = 256 << 20

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class TextFile:
    """A decoded file. `raw` keeps its line ends, for tools that edit it in place."""

    name: str
    raw: str
    encoding: str = "utf-8"
    byte_order_mark: bytes = b""

    @property
    def text(self) -> str:
        """The content with every line end as LF."""
        return self.raw.replace("\r\n", "\n").replace("\r", "\n")

    def encode(self, edited: str) -> bytes:
        """`edited` in this file's encoding."""
        return self.byte_order_mark + edited.encode(self.encoding)


def decode(data: bytes, name: str) -> TextFile:
    """Decodes UTF-8, or what a byte order mark announces."""
    mark, encoding = next(
        (pair for pair in _BYTE_ORDER_MARKS if data.startswith(pair[0])), (b"", "utf-8")
    )
    body = data[len(mark) :]
    try:
        raw = body.decode(encoding)
    except UnicodeDecodeError as error:
        before = body[: error.start].decode(encoding, "replace")
        raise ToolError(
            f"byte 0x{body[error.start]:02x} is not valid {encoding.upper()}; "
            "save the file as UTF-8",
            _end_of(before, name),
        ) from None
    if "\0" in raw:
        raise ToolError(
            "found a NUL byte: this is a binary file, or UTF-16 without a byte order mark; "
            "save it as UTF-8",
            _end_of(raw[: raw.index("\0")], name),
        )
    return TextFile(name, raw, encoding, mark)


def read_text(path: str | os.PathLike[str], max_bytes: int = MAX_INPUT_BYTES) -> TextFile:
    """Reads a file, or standard input for `-`."""
    name = os.fspath(path)
    try:
        if name == "-":
            name, data = "<stdin>", sys.stdin.buffer.read(max_bytes + 1)
        else:
            with open(name, "rb") as file:
                data = file.read(max_bytes + 1)
    except OSError as error:
        raise ToolError(f"cannot read it: {error.strerror}", Location(name)) from None
    if len(data) > max_bytes:
        raise ToolError(f"larger than the limit of {max_bytes / 2**20:g} MiB", Location(name))
    return decode(data, name)


def _end_of(text: str, name: str) -> Location:
    return Location(name, text.count("\n") + 1, len(text) - text.rfind("\n"))
