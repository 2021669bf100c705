"""A family's open parts. Its kernels' names, their parser and its space's keys follow from them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...common.arithmetic import Names
from ...common.fields import Fields
from ...common.yaml_input import Scalar

_NUMBER = "[1-9][0-9]{0,5}"
_LARGEST = 999_999
# Each goes into a kernel's name, and so into C++.
_WORD = re.compile("[A-Za-z0-9_]+")


@dataclass(frozen=True)
class Axis:
    """`key` lists its values in a space. `pattern` matches its part of a name, less `prefix`."""

    key: str
    pattern: str
    read: Callable[[Fields], Iterable[Any]]
    spell: Callable[[Any], str]
    parse: Callable[[str], Any]
    prefix: str = ""


def read_axis(name: str, fields: Fields, constants: Names) -> Axis:
    key = fields.text(fields.get("key"), "a key of a search space") or name
    if "words" in fields:
        fields.allow_only("key", "words", "noun", "of")
        return _words(name, key, fields, constants)
    prefix = _word(fields, "prefix") if "prefix" in fields else ""
    if "sides" in fields:
        fields.allow_only("key", "sides", "prefix")
        return _tiles(key, fields.required_text(fields.own, "sides"), prefix)
    fields.allow_only("key", "prefix", "default", "words", "sides")
    default = fields.integer(fields.get("default"), 1, _LARGEST) if "default" in fields else None
    return number_axis(key, prefix, default)


def number_axis(key: str, prefix: str, default: int | None = None, least: int = 1) -> Axis:
    def read(space: Fields) -> list[int]:
        if default is not None and key not in space:
            return [default]
        return [space.integer(item, least, _LARGEST) for item in space.items(key)]

    return Axis(key, _NUMBER if least else f"0|{_NUMBER}", read, str, int, prefix)


def word_axis(key: str, noun: str, choices: Sequence[str]) -> Axis:
    pattern = f"(?:{'|'.join(choices)})"
    return Axis(key, pattern, lambda space: space.words(key, noun, choices), str, str)


def _word(fields: Fields, key: str) -> str:
    text = fields.required_text(fields.own, key)
    if text and not _WORD.fullmatch(text):
        fields.error(f"'{key}' takes letters, digits and _, not '{text}'", fields.get(key))
    return text


def _tiles(key: str, form: str, prefix: str) -> Axis:
    """Written as `form` shows, such as `MxNxK`."""
    pattern = "x".join([_NUMBER] * len(form.split("x")))

    def sides(text: str) -> tuple[int, ...]:
        return tuple(map(int, text.split("x")))

    def read(space: Fields) -> Iterator[tuple[int, ...]]:
        for item in space.items(key):
            if isinstance(item, Scalar) and re.fullmatch(pattern, item.text):
                yield sides(item.text)
            else:
                space.error(f"'{key}' takes tiles written as {form}, in numbers", item)

    return Axis(key, pattern, read, lambda tile: "x".join(map(str, tile)), sides, prefix)


def _words(name: str, key: str, fields: Fields, constants: Names) -> Axis:
    """A word that names one of the back end's tables stands for all its rows."""
    noun = fields.text(fields.get("noun"), "what a word is") or name
    choices: list[str] = []
    for item in fields.items("words"):
        word = fields.text(item, "a word")
        if word and not _WORD.fullmatch(word):
            fields.error(f"a word has letters, digits and _, not '{word}'", item)
        choices += constants.get(word, [word])
    single = word_axis(key, noun, choices)
    if "of" not in fields:
        return single
    owners = fields.required_text(fields.own, "of")
    patterns = [single.pattern] * len(owners.split(","))
    split = re.compile("_".join(f"({each})" for each in patterns)).fullmatch
    return Axis(
        key,
        "_".join(patterns),
        lambda space: space.word_rows(key, owners, noun, choices),
        "_".join,
        lambda text: found.groups() if (found := split(text)) else (),
    )
