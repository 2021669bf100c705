"""The back ends and families taken together: finds any of them, or a kernel, by its name."""

import functools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..common.cases import Operation, operation_of, read_operation
from ..common.diagnostics import Diagnostics
from ..common.fields import open_versioned
from ..common.native import SOURCES
from ..common.operators.entries import load_library
from ..common.operators.model import Library
from ..common.text import read_text
from ..common.yaml_input import Mapping, Node, Scalar
from .backends import BACKENDS
from .families.listed import listed_entry
from .families.reading import read_family
from .model import Family, Kernel, SpaceEntry

_OUR_FILES = ("*/families.yaml", "ops/*/cases.yaml", "ops/*/*/families.yaml")
# CUTLASS's spellings. As a mere substring, `f16` would select bf16.
_SHORT_FLOAT = re.compile(r"(?<![A-Za-z?\]])f(?=16|32)")


class Catalog:
    """Ours, with what some files of `families` and some operator lists declare. Raises ToolError.

    `spaces` are the built-in ones, and `usual` filters them when nothing else is asked for.
    """

    def __init__(self, families: Sequence[str], ops: Sequence[str]):
        self.operations: dict[str, Operation] = {}
        self.families = {each.name: each for b in BACKENDS.values() for each in b.families}
        self.spaces: list[Node] = []
        self.listed: list[SpaceEntry] = []
        self.usual: dict[str, list[str]] = {}
        own = dict.fromkeys(path for backend in BACKENDS.values() for path in backend.files)
        beside_kernels = (path for pattern in _OUR_FILES for path in sorted(SOURCES.glob(pattern)))
        self._declare([*own, *beside_kernels, *families])
        self.library = load_library(ops) if ops else None
        if self.library:
            self._add_lists(self.library)

    def _declare(self, paths: Iterable[str | Path]) -> None:
        """Any of these files may use what another declares."""
        diagnostics = Diagnostics()
        found: dict[str, dict[str, Node]] = {"operations": {}, "traits": {}, "families": {}}
        for path in paths:
            with diagnostics.collecting():
                top = open_versioned(read_text(path), diagnostics, *found, "spaces", "usual")
                self.spaces += top.items("spaces") if "spaces" in top else []
                for arch, node in top.entries(top.get("usual"), "a filter for each arch").items():
                    self.usual.setdefault(arch, []).append(top.text(node, "a filter of names"))
                for key, nodes in found.items():
                    for name, node in top.entries(top.get(key), f"{key} by name").items():
                        if nodes.setdefault(name, node) is not node:
                            top.error(f"'{name}' is already at {nodes[name].location}", node)
        for name, node in found["operations"].items():
            self.operations[name] = read_operation(node, diagnostics)
        for name, node in found["families"].items():
            with diagnostics.collecting():
                if family := read_family(name, node, found["traits"], self.operations, diagnostics):
                    self.families[name] = family
        diagnostics.raise_errors()

    def _add_lists(self, library: Library) -> None:
        """An operator of theirs takes the place of ours with its name."""
        for operator in library.operators:
            entries = [listed_entry(operator, family) for family in operator.families]
            self.operations |= {each.family.operation: operation_of(operator) for each in entries}
            self.families |= {entry.family.name: entry.family for entry in entries}
            self.listed += entries
        names = {entry.family.name for entry in self.listed}
        self.spaces = [node for node in self.spaces if _family_named(node) not in names]

    def respell(self, text: str) -> str:
        """A name, or a part of one, with other generators' spellings replaced by ours."""
        for backend in BACKENDS.values():
            text = backend.respell(text)
        return _SHORT_FLOAT.sub("fp", text)

    def arch_meant_by(self, text: str) -> str | None:
        """The architecture that a mistaken name tells, by a word of its own or by a family."""
        words = re.split("[^a-z0-9]+", text.casefold())
        named = (arch for word in words for arch in BACKENDS if word == arch.casefold())
        text = self.respell(text)
        implied = (family.arch for name, family in self.families.items() if name in text)
        return next(named, None) or next(implied, None)

    def parse_name(self, name: str) -> Kernel | None:
        """The kernel's own name may be spelt otherwise."""
        return self._exactly(name) or self._exactly(self.respell(name))

    def _exactly(self, name: str) -> Kernel | None:
        for family in self.families.values():
            kernel: Kernel | None = family.parse_name(name)
            if kernel is not None and kernel.name == name:
                return kernel
        return None

    def family_of(self, kernel: Kernel) -> Family[Any]:
        return self.families[kernel.family]


def _family_named(space: Node) -> str:
    named = space.values.get("family") if isinstance(space, Mapping) else None
    return named.text if isinstance(named, Scalar) else ""


def catalog(families: Sequence[str] = (), ops: Sequence[str] = ()) -> Catalog:
    return Catalog(families, ops) if families or ops else _ours()


@functools.cache
def _ours() -> Catalog:
    return Catalog((), ())
