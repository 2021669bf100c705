"""A declared family, and one kernel of it."""

import functools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...common.arithmetic import Expression, Names
from ...common.diagnostics import Location
from ...common.native import SOURCES
from ...common.operators.model import KernelFamily, Operator
from ..model import Family, Rule, Space
from .axes import Axis


@dataclass(frozen=True)
class Text:
    """What a family tells its back end. Each expression stood in braces."""

    parts: tuple[str | Expression, ...]
    location: Location

    def __call__(self, names: Names) -> str:
        return "".join(p if isinstance(p, str) else _spelt(p(names)) for p in self.parts)


def _spelt(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_spelt, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


class Scope(dict[str, Any]):
    """Computes each value when it is first asked for."""

    def __init__(self, given: Names, formulas: Mapping[str, Expression]):
        super().__init__(given)
        self._formulas = formulas

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, self._formulas[name](self))


@dataclass(frozen=True, eq=False)
class Declaration:
    """`axes` are in the order of a name. In a space, the last of `nesting` changes fastest."""

    name: str
    axes: Mapping[str, Axis]
    nesting: tuple[str, ...]
    constants: Names
    values: Mapping[str, Expression]
    options: tuple[str, ...]
    texts: Mapping[str, Text]
    rules: tuple[Rule["Instance"], ...]
    listed: tuple[Operator, KernelFamily] | None = None

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = (f"{axis.prefix}({axis.pattern})" for axis in self.axes.values())
        return re.compile("_".join([self.name, *parts]))

    def parse_name(self, name: str) -> "Instance | None":
        if not name.startswith(self.name) or not (found := self._pattern.fullmatch(name)):
            return None
        parts = zip(self.axes.values(), found.groups(), strict=True)
        return Instance(self, tuple(axis.parse(part) for axis, part in parts))

    def family(self, **more: Any) -> Family["Instance"]:
        return Family(
            name=self.name,
            rules=self.rules,
            parse_name=self.parse_name,
            space_keys=tuple(axis.key for axis in self.axes.values()),
            read_space=lambda keys: self.space_of({n: a.read(keys) for n, a in self.axes.items()}),
            **more,
        )

    def space_of(self, values: Mapping[str, Iterable[Any]]) -> Space:
        places = [self.nesting.index(name) for name in self.axes]
        return Space(
            tuple(list(values[name]) for name in self.nesting),
            lambda *chosen: Instance(self, tuple(chosen[place] for place in places)),
        )


@dataclass(frozen=True)
class Instance:
    """Indexing gives the value of an axis, or of one of the family's `values`."""

    declaration: Declaration = field(repr=False)
    chosen: tuple[Any, ...]

    @property
    def family(self) -> str:
        return self.declaration.name

    @property
    def name(self) -> str:
        parts = zip(self.declaration.axes.values(), self.chosen, strict=True)
        return "_".join([self.family, *(axis.prefix + axis.spell(value) for axis, value in parts)])

    @functools.cached_property
    def scope(self) -> Scope:
        axes = dict(zip(self.declaration.axes, self.chosen, strict=True))
        return Scope({**self.declaration.constants, **axes}, self.declaration.values)

    def __getitem__(self, name: str) -> Any:
        return self.scope[name]

    def text(self, key: str) -> str:
        """Of an entry of `generate`, or nothing."""
        return found(self.scope) if (found := self.declaration.texts.get(key)) else ""

    def path(self, key: str) -> Path:
        """An entry of `generate` that names a file, from the one in which it stands."""
        folder = Path(self.declaration.texts[key].location.file).parent
        return Path(os.path.normpath(folder / self.text(key)))

    def include(self, key: str) -> str:
        path, root = self.path(key), SOURCES.parent
        return (path.relative_to(root) if path.is_relative_to(SOURCES) else path).as_posix()
