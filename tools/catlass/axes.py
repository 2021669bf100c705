"""A family's axes, stated once. Its kernels' names, their parser and its space keys follow."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from ..common.fields import Fields
from .model import Family, K, Space

_NUMBER = "[1-9][0-9]{0,5}"


@dataclass(frozen=True)
class Axis:
    """`field` is a kernel's attribute, `key` a space's, and `pattern` matches part of a name."""

    field: str
    key: str
    pattern: str
    read: Callable[[Fields], Sequence[Any]]
    spell: Callable[[Any], str]
    parse: Callable[[str], Any]


def words(field: str, key: str, what: str, choices: Collection[str]) -> Axis:
    return Axis(field, key, "|".join(choices), lambda f: f.words(key, what, choices), str, str)


def numbers(field: str, key: str, prefix: str, default: int | None = None) -> Axis:
    def read(fields: Fields) -> list[int]:
        if default is not None and key not in fields:
            return [default]
        return [fields.integer(item, 1, 999_999) for item in fields.items(key)]

    spell = f"{prefix}{{}}".format
    return Axis(field, key, prefix + _NUMBER, read, spell, lambda text: int(text[len(prefix) :]))


def tiles(field: str, key: str, form: str, prefix: str = "") -> Axis:
    """`form` shows the sides, as in `MxNxK`."""
    return Axis(
        field,
        key,
        prefix + "x".join([_NUMBER] * len(form.split("x"))),
        lambda fields: fields.shapes(key, form),
        lambda tile: prefix + "x".join(map(str, tile)),
        lambda text: tuple(map(int, text[len(prefix) :].split("x"))),
    )


@dataclass(frozen=True)
class Axes(Generic[K]):
    """`axes` are in the order of a name. `build` takes their fields as keywords.

    A space's last axis changes fastest. `nesting` gives their fields in another order for that.
    """

    family_name: str
    build: Callable[..., K]
    axes: tuple[Axis, ...]
    nesting: tuple[str, ...] = ()

    def name(self, kernel: K) -> str:
        parts = (axis.spell(getattr(kernel, axis.field)) for axis in self.axes)
        return "_".join([self.family_name, *parts])

    def parse_name(self, name: str) -> K | None:
        pattern = "_".join([self.family_name, *(f"({axis.pattern})" for axis in self.axes)])
        if not name.startswith(self.family_name) or not (found := re.fullmatch(pattern, name)):
            return None
        parts = zip(self.axes, found.groups(), strict=True)
        return self.build(**{axis.field: axis.parse(part) for axis, part in parts})

    def read_space(self, fields: Fields) -> Space:
        values = {axis.field: axis.read(fields) for axis in self.axes}
        order = [field for field in self.nesting or values if field in values]
        return Space(
            tuple(values[field] for field in order),
            lambda *chosen: self.build(**dict(zip(order, chosen, strict=True))),
        )

    def family(self, **traits: Any) -> Family[K]:
        return Family(
            name=self.family_name,
            parse_name=self.parse_name,
            space_keys=tuple(axis.key for axis in self.axes),
            read_space=self.read_space,
            **traits,
        )
