"""A checksum in a generated file, by which a later run tells its own output from a person's."""

import hashlib
import re
from pathlib import Path

_LABEL = "kernelworks checksum "
_DIGEST = re.compile(b"(?<=%b)[0-9a-f]{16}" % _LABEL.encode())


def sealed(text: str, comment: str) -> str:
    """`text` and one more line. `comment` is how its language spells one, such as `# {}`."""
    before, after = comment.split("{}")
    head, tail = f"{text}{before}{_LABEL}", f"{after}\n"
    return head + _digest((head + tail).encode(errors="surrogateescape")) + tail


def has_seal(path: Path) -> bool:
    """Whether it was ever sealed, edited since or not."""
    return _LABEL.encode() in path.read_bytes()


def is_sealed(path: Path) -> bool:
    """Whether the file is as `sealed` made it. This is a `replaceable` for the writer."""
    data = path.read_bytes()
    found = _DIGEST.match(data, data.rfind(_LABEL.encode()) + len(_LABEL))
    if found is None:
        return False
    return found[0].decode() == _digest(data[: found.start()] + data[found.end() :])


def _digest(data: bytes) -> str:
    # Git may change the line ends, which is no edit.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]
