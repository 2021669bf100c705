"""Reads users' text files the same way whatever saved them."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import webencodings
from absl import logging

from .diagnostics import Location, ToolError

MAX_INPUT_BYTES = 256 << 20

_CHUNK_BYTES = 1 << 20
_JSON_VALUE = re.compile(r"[^\s\ufeff]")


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

    @cached_property
    def yaml_lines(self) -> list[str]:
        """The lines as YAML counts them, which is with three more line ends."""
        return re.split("[\n\x85\u2028\u2029]", self.text)

    def encode(self, edited: str) -> bytes:
        """`edited` in this file's encoding."""
        return self.byte_order_mark + edited.encode(self.encoding)


def decode(data: bytes, name: str) -> TextFile:
    """Decodes UTF-8, or the UTF-16 that a byte order mark announces."""
    try:
        raw, encoding = webencodings.decode(data, webencodings.UTF8, errors="strict")
    except UnicodeDecodeError as error:
        raise ToolError(
            f"byte 0x{error.object[error.start]:02x} is not valid {error.encoding.upper()}; "
            "save the file as UTF-8",
            _end_of(error.object[: error.start].decode(error.encoding), name),
        ) from None
    if "\0" in raw:
        raise ToolError(
            "found a NUL byte: this is a binary file, UTF-32, or UTF-16 without a byte order "
            "mark; save it as UTF-8",
            _end_of(raw[: raw.index("\0")], name),
        )
    mark = "\ufeff".encode(encoding.codec_info.name)
    return TextFile(name, raw, encoding.codec_info.name, mark if data.startswith(mark) else b"")


def read_bytes(path: str | os.PathLike[str], max_bytes: int = MAX_INPUT_BYTES) -> bytes:
    """Reads a file, or standard input for `-`, taking only the memory that it needs."""
    place, data = Location(input_name(path)), io.BytesIO()
    try:
        with nullcontext(sys.stdin.buffer) if os.fspath(path) == "-" else open(path, "rb") as file:
            while data.tell() <= max_bytes and (chunk := file.read(_CHUNK_BYTES)):
                data.write(chunk)
    except OSError as error:
        raise ToolError(f"cannot read it: {error.strerror}", place) from None
    if data.tell() > max_bytes:
        raise ToolError(f"larger than the limit of {max_bytes / 2**20:g} MiB", place)
    logging.info("read %s: %d bytes", place, data.tell())
    return data.getvalue()


def read_text(path: str | os.PathLike[str], max_bytes: int = MAX_INPUT_BYTES) -> TextFile:
    """Reads a file, or standard input for `-`."""
    return decode(read_bytes(path, max_bytes), input_name(path))


def read_code(path: str | os.PathLike[str]) -> str:
    """A source of which only the ASCII matters, since its comments come in any encoding."""
    raw, _ = webencodings.decode(read_bytes(path), webencodings.UTF8, errors="replace")
    return TextFile(input_name(path), raw).text


def json_documents(source: TextFile) -> Iterator[Any]:
    """Several, if files or pages were joined end to end."""
    text, end = source.text, 0
    if not _JSON_VALUE.search(text):
        raise ToolError("invalid JSON: the file is empty", Location(source.name))
    try:
        while start := _JSON_VALUE.search(text, end):
            document, end = json.JSONDecoder().raw_decode(text, start.start())
            yield document
    except json.JSONDecodeError as error:
        place = Location(source.name, error.lineno, error.colno)
        raise ToolError(f"invalid JSON: {_cause(error)}", place) from None
    except (RecursionError, ValueError):
        problem = "invalid JSON: it nests too deeply, or has too long a number"
        raise ToolError(problem, Location(source.name)) from None


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 3]
    if rest == "```":
        return "remove the Markdown fence"
    if rest.startswith(("//", "/*", "#")):
        return "remove the comment, which JSON does not allow"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return "remove the comma before this bracket"
    return error.msg.removesuffix(" at")


def readable_name(path: str | os.PathLike[str]) -> str:
    """A path or an argument as text for a report, the same under any locale."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="replace")


def input_name(path: str | os.PathLike[str]) -> str:
    return "<stdin>" if os.fspath(path) == "-" else os.fspath(path)


def _end_of(text: str, name: str) -> Location:
    return Location(name, text.count("\n") + 1, len(text) - text.rfind("\n"))
