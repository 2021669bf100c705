"""Orders and compares dotted numbers that need not be PEP 440 versions."""

import re
from functools import lru_cache

_DIGITS = re.compile(r"[0-9]{1,18}")


@lru_cache(maxsize=4096)
def numbers(text: str) -> tuple[int, ...]:
    """The runs of digits: (2, 10) for `torch2.10`."""
    return tuple(map(int, _DIGITS.findall(text)))


@lru_cache(maxsize=4096)
def newest_first(text: str) -> tuple[int, ...]:
    """A sort key. Of `2.5` and `2.5.1`, the shorter comes first."""
    return tuple(-number for number in numbers(text))


def agree(first: str, second: str, depth: int | None = None) -> bool:
    """Whether the numbers are equal as far as both give them, or the first `depth` of them."""
    return all(a == b for a, b in zip(numbers(first)[:depth], numbers(second), strict=False))


def release_number(text: str) -> str | None:
    """`2.9.0` of `2.9.0a0+cu128`."""
    match = re.match(r"[0-9]{1,4}(?:\.[0-9]{1,3}(?![0-9])){0,2}", text)
    return match[0] if match else None


def dotted(version: tuple[int, ...] | None) -> str:
    return ".".join(map(str, version or ()))


def at_least(version: str, bound: str) -> bool:
    return (*numbers(version), 0, 0) >= numbers(bound)
